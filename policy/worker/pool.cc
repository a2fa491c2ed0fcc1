#include "policy/worker/pool.h"

#include <grpcpp/channel.h>

#include <algorithm>
#include <random>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "domain/status_macros.h"
#include "transport/channel.h"

namespace nudge {
namespace {

// Describe does not run the policy, so only a process that hangs takes longer than this.
constexpr std::chrono::seconds kProbeTimeout(3);

// How long a failed worker is skipped, if there are others. A worker whose policy hangs still
// answers Describe, so each retry costs a whole timeout and it is skipped for several timeouts.
constexpr std::chrono::seconds kRest(1);
constexpr int kRestInTimeouts = 3;

}  // namespace

bool WorkerIsDown(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status) || absl::IsAborted(status);
}

WorkerPool::WorkerPool(std::string fingerprint, WorkerOptions options, WorkerDirectory directory,
                       Check check)
    : fingerprint_(std::move(fingerprint)),
      options_(std::move(options)),
      check_(std::move(check)),
      directory_(std::move(directory)),
      turn_(std::random_device()()) {}

void WorkerPool::FollowDirectory(bool wait) {
  std::set<std::string> unseen = directory_.Addresses(wait);
  std::erase_if(workers_, [&](const Worker& worker) {
    if (unseen.erase(worker.address) > 0) return false;
    if (options_.notify) {
      options_.notify(absl::StrCat("worker ", worker.address, " is no longer listed in DNS"));
    }
    return true;
  });
  for (const std::string& address : unseen) workers_.push_back({.address = address});
}

void WorkerPool::StartProbes(bool all) {
  for (Worker& worker : workers_) {
    if (all && worker.probe && worker.probe->Ended()) worker.probe = nullptr;  // it may be stale
    if (worker.trusted || worker.probe || (!all && Clock::now() < worker.next_probe)) continue;
    if (!worker.stub) {
      worker.stub = v1::WorkerService::NewStub(
          OpenChannelTo(Peer::kWorker, worker.address, options_.credentials));
    }
    worker.probe = std::make_unique<DescribeCall>(
        v1::DescribeRequest(), kProbeTimeout,
        [&](const auto&... arguments) { worker.stub->async()->Describe(arguments...); });
  }
}

absl::Status WorkerPool::WhyNone() const {
  std::vector<std::string> problems = directory_.problems();
  bool may_return = !problems.empty();
  // If every worker refused our credentials, their own messages already say how to fix that.
  bool all_refuse = !may_return;
  for (const Worker& worker : workers_) {
    may_return |= WorkerIsDown(worker.problem);
    all_refuse &= absl::IsFailedPrecondition(worker.problem);
    problems.push_back(absl::StrCat(worker.address, ": ", worker.problem.message()));
  }
  return {
      may_return ? absl::StatusCode::kUnavailable : absl::StatusCode::kFailedPrecondition,
      absl::StrCat("no worker can be used (", absl::StrJoin(problems, "; "), ")",
                   all_refuse
                       ? ""
                       : "; start `nudge-worker serve` there with this bundle and its checkpoint")};
}

absl::StatusOr<WorkerPool::Link> WorkerPool::Admit(Worker& worker, const DescribeCall& probe) {
  const absl::Status answered = probe.Wait(options_.give_up);
  if (absl::IsDeadlineExceeded(answered)) return absl::UnavailableError("it does not answer");
  NUDGE_RETURN_IF_ERROR(answered);
  const v1::WorkerDescription& description = probe.response();
  if (description.protocol() != kProtocolVersion) {
    return Invalid("it speaks protocol ", description.protocol(), ", not ", kProtocolVersion);
  }
  if (description.fingerprint() != fingerprint_) {
    return Invalid("it serves another bundle, '", absl::CEscape(description.policy()), "' (",
                   absl::CEscape(description.fingerprint().substr(0, 12)), ", not ",
                   fingerprint_.substr(0, 12), ")");
  }
  if (description.instance() == worker.refused_instance &&
      absl::IsInvalidArgument(worker.problem)) {
    return worker.problem;
  }
  Link link = std::make_shared<WorkerLink>(
      WorkerLink{worker.address, worker.stub, description, options_.timeout});
  const absl::Status checked = check_(link);
  if (absl::IsInvalidArgument(checked)) worker.refused_instance = description.instance();
  NUDGE_RETURN_IF_ERROR(checked);
  return link;
}

void WorkerPool::SetAside(Worker& worker, const absl::Status& cause) {
  if (options_.notify &&
      (worker.problem.ok() || (!WorkerIsDown(cause) && cause != worker.problem))) {
    options_.notify(absl::StrCat("worker ", worker.address, " is not used: ", cause.message()));
  }
  worker.trusted = nullptr;
  worker.problem = cause;
  worker.next_probe = Clock::now() + kRest;
  if (absl::IsDeadlineExceeded(cause)) {
    worker.next_probe +=
        std::chrono::duration_cast<Clock::duration>(kRestInTimeouts * options_.timeout);
  }
  // A new channel connects at once, where the old one would fail until its back-off is over. It
  // also reads the credentials again.
  if (WorkerIsDown(cause) || absl::IsFailedPrecondition(cause)) worker.stub = nullptr;
}

void WorkerPool::Drop(const Link& link, const absl::Status& cause) {
  const Lock lock(mutex_);
  for (Worker& worker : workers_) {
    if (worker.trusted == link) SetAside(worker, cause);
  }
}

absl::StatusOr<std::vector<WorkerPool::Link>> WorkerPool::Usable() {
  const Lock lock(mutex_);
  const auto trusted = [](const Worker& worker) { return worker.trusted != nullptr; };
  FollowDirectory(/*wait=*/std::ranges::none_of(workers_, trusted));
  const bool none = std::ranges::none_of(workers_, trusted);
  StartProbes(/*all=*/none);

  std::vector<Link> usable;
  std::set<std::string> instances;  // a name may give one worker's IPv4 and IPv6 addresses
  for (Worker& worker : workers_) {
    if (worker.probe && (none || worker.probe->Ended())) {
      const absl::StatusOr<Link> link = Admit(worker, *std::exchange(worker.probe, nullptr));
      if (link.ok()) {
        if (options_.notify) options_.notify(absl::StrCat("worker ", worker.address, " is in use"));
        worker.trusted = *link;
        worker.problem = absl::OkStatus();
      } else if (absl::IsCancelled(link.status())) {
        return link.status();
      } else {
        SetAside(worker, link.status());
      }
    }
    if (worker.trusted && instances.insert(worker.trusted->description.instance()).second) {
      usable.push_back(worker.trusted);
    }
  }
  if (usable.empty()) return WhyNone();
  std::ranges::rotate(usable, usable.begin() + static_cast<int>(turn_++ % usable.size()));
  return usable;
}

}  // namespace nudge
