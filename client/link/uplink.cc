#include "client/link/uplink.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "absl/strings/str_cat.h"

namespace nudge {
namespace {

constexpr Seconds kFirstRetry(0.05);
constexpr Seconds kRetryWhileAway(1);
constexpr Seconds kRetryAfterRefusal(2);
constexpr Seconds kSlowestRetry(5);  // each try makes a failing server resend an actor
constexpr Seconds kOverdue(5);

bool IsRefusal(const absl::Status& status) {
  return absl::IsInvalidArgument(status) || absl::IsNotFound(status) ||
         absl::IsFailedPrecondition(status) || absl::IsUnimplemented(status);
}

Seconds RetryDelay(const absl::Status& why, bool responded, int failures) {
  if (IsRefusal(why) || absl::IsResourceExhausted(why)) return kRetryAfterRefusal;
  return std::min(kFirstRetry * std::pow(1.5, failures),
                  responded ? kSlowestRetry : kRetryWhileAway);
}

}  // namespace

Uplink::Uplink(std::string address, const RobotOptions& options, const PolicySpec& policy)
    : options_(options),
      policy_(policy),
      server_{std::move(address), options.task, policy.fingerprint},
      actor_(std::make_shared<Actor>(Actor::Parse(Actor::PriorFile(options.task, policy)).value())),
      backlog_(options.spool, server_, options.backlog_bytes, options.notify,
               [this] {
                 // Taking the lock ensures that a thread which has just read the old counts is
                 // already waiting, and so gets the notification.
                 Lock lock(mutex_);
                 lock.unlock();
                 changed_.notify_all();
               }),
      thread_(&Uplink::ConnectLoop, this) {}

void Uplink::BeginEpisode(const std::string& id) {
  const Lock lock(mutex_);
  episode_ = id;
  status_.episode_number = 0;
  rate_warning_.clear();
}

void Uplink::WarnOfRate(const std::string& warning) {
  Lock lock(mutex_);
  const bool first = std::exchange(rate_warning_, warning).empty();
  lock.unlock();
  if (first) options_.notify(warning);
}

void Uplink::ConnectLoop() {
  std::minstd_rand random(std::random_device{}());
  std::uniform_real_distribution jitter(0.75, 1.0);  // so that robots do not all retry at once
  Lock lock(mutex_);
  while (!stopped_) {
    lock.unlock();
    const Disconnection disconnection = RunStream();
    backlog_.Requeue();
    NoteDisconnection(disconnection);
    lock.lock();
    changed_.wait_for(
        lock, RetryDelay(disconnection.why, disconnection.responded, failures_) * jitter(random),
        [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return stopped_; });
  }
}

void Uplink::NoteDisconnection(const Disconnection& disconnection) {
  Lock lock(mutex_);
  const bool news = status_.connected ||
                    IsRefusal(disconnection.why) != IsRefusal(last_failure_.why) ||
                    (disconnection.responded && !last_failure_.responded);
  const bool tell =
      news && (ever_connected_ || options_.connect_timeout <= Seconds(0)) && !stopped_;
  status_.connected = false;
  status_.spool.adopted_bytes = 0;
  sent_at_.reset();
  // Only stored records count as progress. Otherwise resending to a server with a full disk would
  // keep Sync from ever timing out.
  moved_at_ = stored_at_;
  last_failure_ = {disconnection.why, disconnection.responded,
                   disconnection.unacknowledged || last_failure_.unacknowledged};
  ++failures_;
  changed_.notify_all();
  lock.unlock();
  if (tell) {
    options_.notify(absl::StrCat("lost the server at ", server_.address, " (",
                                 disconnection.why.message(),
                                 "); the robot continues, and keeps its ticks until it is back"));
  }
}

absl::Status Uplink::Await(Seconds timeout, bool records) {
  const std::int64_t reported = backlog_.counts().appended;
  Lock lock(mutex_);
  const std::uint64_t ticket = ++syncs_asked_;
  changed_.notify_all();
  lock.unlock();
  const auto done = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (syncs_done_ < ticket) return false;
    return !records || (status_.connected && status_.spool.adopted_bytes == 0 &&
                        backlog_.counts().settled >= reported);
  };
  const auto refused = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    const absl::Status& why = last_failure_.why;
    return IsRefusal(why) || (!records && absl::IsResourceExhausted(why));
  };
  bool succeeded = false;
  const auto wait = [&](Seconds slice) {
    Lock waiting(mutex_);
    return changed_.wait_for(waiting, slice, [&] {
      mutex_.AssertHeld();
      succeeded = done();
      return succeeded || refused();
    });
  };
  WaitInSlices(timeout, options_.while_waiting, wait, [this] {
    const Lock reading(mutex_);
    return moved_at_;
  });
  if (succeeded) return absl::OkStatus();
  const std::string unsent = Unsent();
  const std::string suffix = unsent.empty() ? "" : absl::StrCat("; ", unsent);
  lock.lock();
  const absl::Status& why = last_failure_.why;
  if (refused()) return {why.code(), absl::StrCat(why.message(), suffix)};
  return absl::UnavailableError(absl::StrCat(
      "no acknowledgement from a server at ", server_.address, " within ", timeout.count(), " s",
      why.ok() ? "" : absl::StrCat(" (", why.message(), ")"),
      last_failure_.responded ? "" : "; check that nudge-server is running there", suffix));
}

std::string Uplink::Unsent() const {
  const Spool::Counts counts = backlog_.counts();
  if (counts.waiting == 0) return {};
  if (!counts.problem.empty()) {
    return absl::StrCat(counts.waiting, " records unsent, of which ", counts.unwritten,
                        " could not be written to disk");
  }
  return absl::StrCat(counts.waiting, " records unsent, which are kept in ",
                      backlog_.folder().string(),
                      " until this robot or a later one on this task sends them");
}

void Uplink::Stop() {
  {
    const Lock lock(mutex_);
    stopped_ = true;
    if (cancel_) cancel_();
    changed_.notify_all();
  }
  if (thread_.joinable()) thread_.join();
  backlog_.Stop();
}

std::shared_ptr<const Actor> Uplink::actor() const {
  const Lock lock(mutex_);
  return actor_;
}

float Uplink::exploration() const {
  const Lock lock(mutex_);
  return status_.connected ? exploration_ : 0;
}

absl::Status Uplink::refusal() const {
  const Lock lock(mutex_);
  return IsRefusal(last_failure_.why) ? last_failure_.why : absl::OkStatus();
}

RobotStatus Uplink::status() const {
  const Spool::Counts counts = backlog_.counts();
  const Lock lock(mutex_);
  RobotStatus status = status_;
  status.next_version = actor_->version();
  status.unacknowledged = counts.waiting;
  status.lost_ticks += counts.lost_ticks;
  status.spool.folder = backlog_.folder().string();
  status.spool.bytes = counts.bytes;
  status.spool.unwritten = counts.unwritten;
  status.spool.problem = counts.problem;
  if (!status.connected) status.problem = std::string(last_failure_.why.message());
  if (status.problem.empty() && sent_at_ &&
      Clock::now() - std::max(*sent_at_, moved_at_) > kOverdue) {
    status.problem = absl::StrCat("the server has not answered for over ", kOverdue.count(), " s");
  }
  for (const std::string* problem : {&counts.problem, &rate_warning_, &task_problem_}) {
    if (status.problem.empty()) status.problem = *problem;
  }
  return status;
}

}  // namespace nudge
