#include "client/operator.h"

#include <algorithm>

#include "actor/actor.h"
#include "client/operator_link.h"
#include "domain/checksum.h"
#include "domain/draft_file.h"
#include "domain/file.h"
#include "domain/status_macros.h"
#include "domain/validation.h"
#include "proto/convert.h"

namespace nudge {
namespace {

using Service = OperatorLink::Service;

v1::VersionRequest AboutVersion(const std::string& task, std::optional<std::int64_t> version) {
  auto request = About<v1::VersionRequest>(task);
  if (version) request.set_version(*version);
  return request;
}

template <typename Request = v1::LabelEpisodeRequest>
Request AboutEpisode(const std::string& task, const std::string& episode) {
  OrThrow(CheckName("the episode", episode));
  auto request = About<Request>(task);
  request.set_episode(episode);
  return request;
}

}  // namespace

Operator::Operator(std::string address, WaitHook while_waiting)
    : calls_(std::make_shared<OperatorLink>(std::move(address), std::move(while_waiting))) {}

SessionStatus Operator::StartSession(const SessionRequest& request) const {
  OrThrow(CheckName("the task's name", request.task));
  if (!request.policy.empty()) OrThrow(CheckName("the policy's name", request.policy));
  OrThrow(CheckInstruction(request.instruction));
  return FromProto(calls_->Call(&Service::StartSession, ToProto(request)));
}

SessionStatus Operator::StopSession(const std::string& task) const {
  return FromProto(calls_->Call(&Service::StopSession, About<v1::TaskRequest>(task)));
}

SessionStatus Operator::Status(const std::string& task) const {
  return FromProto(calls_->Call(&Service::GetSession, About<v1::TaskRequest>(task)));
}

std::vector<SessionStatus> Operator::ListSessions() const {
  return FromProto(
      calls_->Transfer<v1::SessionList>("ListSessions", v1::ListSessionsRequest()).items());
}

SessionStatus Operator::Wait(const std::string& task, std::optional<Seconds> timeout) const {
  return FromProto(calls_->Call(&Service::WaitSession, About<v1::TaskRequest>(task),
                                timeout.value_or(Seconds::max())));
}

SessionStatus Operator::Evaluate(const EvaluationRequest& request) const {
  OrThrow(CheckName("the task's name", request.task));
  return FromProto(calls_->Call(&Service::Evaluate, ToProto(request)));
}

PolicySpec Operator::PolicyOf(const std::string& task) const {
  return FromProto(calls_->Transfer<v1::PolicySpec>("GetPolicy", About<v1::TaskRequest>(task)));
}

std::vector<EpisodeSummary> Operator::ListEpisodes(const std::string& task) const {
  return FromProto(
      calls_->Transfer<v1::EpisodeList>("ListEpisodes", About<v1::TaskRequest>(task)).items());
}

EpisodeDetail Operator::ShowEpisode(const std::string& task, const std::string& episode) const {
  return FromProto(calls_->Transfer<v1::EpisodeDetail>(
      "GetEpisode", AboutEpisode<v1::EpisodeRequest>(task, episode)));
}

Comparison Operator::Compare(ComparisonRequest request) const {
  OrThrow(CheckName("the task's name", request.task));
  OrThrow(CheckName("the episode", request.episode));
  const auto extend = [](std::vector<ActionSeries>& all, const std::vector<ActionSeries>& more) {
    for (std::size_t i = 0; i < more.size(); ++i) {
      if (i == all.size()) all.push_back({more[i].name});
      all[i].values.insert(all[i].values.end(), more[i].values.begin(), more[i].values.end());
    }
  };
  Comparison whole;
  do {
    const Comparison part = FromProto(calls_->Call(&Service::CompareActions, ToProto(request)));
    request.version = whole.version = part.version;
    request.first_tick = part.next_tick;
    whole.ticks.insert(whole.ticks.end(), part.ticks.begin(), part.ticks.end());
    extend(whole.frozen, part.frozen);
    extend(whole.adapted, part.adapted);
  } while (request.first_tick > 0);
  return whole;
}

EpisodeSummary Operator::Relabel(const std::string& task, const std::string& episode,
                                 Outcome outcome) const {
  auto request = AboutEpisode(task, episode);
  request.set_outcome(static_cast<v1::Outcome>(outcome));
  return FromProto(calls_->Call(&Service::LabelEpisode, request));
}

EpisodeSummary Operator::Discard(const std::string& task, const std::string& episode,
                                 bool discard) const {
  auto request = AboutEpisode(task, episode);
  request.set_discard(discard);
  return FromProto(calls_->Call(&Service::LabelEpisode, request));
}

std::vector<VersionSummary> Operator::ListVersions(const std::string& task) const {
  return FromProto(
      calls_->Transfer<v1::VersionList>("ListVersions", About<v1::TaskRequest>(task)).items());
}

std::vector<Fit> Operator::History(const std::string& task) const {
  return FromProto(
      calls_->Transfer<v1::FitList>("GetHistory", About<v1::TaskRequest>(task)).items());
}

PulledActor Operator::Pull(const std::string& task, std::optional<std::int64_t> version,
                           const std::filesystem::path& file, bool latest) const {
  v1::VersionRequest request = AboutVersion(task, version);
  request.set_latest(latest);
  PulledActor pulled = FromProto(calls_->Transfer<v1::PulledActor>("PullActor", request));
  OrThrow(Actor::Parse(pulled.file).status());
  if (!file.empty()) OrThrow(WriteFile(file, pulled.file));
  return pulled;
}

SessionStatus Operator::Pin(const std::string& task, std::int64_t version) const {
  return FromProto(calls_->Call(&Service::PinVersion, AboutVersion(task, version)));
}

SessionStatus Operator::Unpin(const std::string& task) const {
  return FromProto(calls_->Call(&Service::PinVersion, AboutVersion(task, std::nullopt)));
}

SessionStatus Operator::Fork(const ForkRequest& request, const ImportProgress& progress) const {
  constexpr Seconds kBetweenReports(0.5);
  OrThrow(CheckName("the task's name", request.task));
  OrThrow(CheckName("the new task's name", request.new_task));
  OrThrow(CheckName("the policy's name", request.policy));
  OrThrow(CheckInstruction(request.instruction));
  SessionStatus status =
      FromProto(calls_->Call(&Service::ForkTask, ToProto(request), Seconds::max()));
  for (const std::int64_t total = status.ticks + 1;; status = Status(status.task)) {
    if (progress) progress(std::max<std::int64_t>(0, total - status.pending), total);
    if (status.pending == 0) return Wait(status.task);
    try {
      Wait(status.task, kBetweenReports);
    } catch (const Error& error) {
      if (error.code() != absl::StatusCode::kDeadlineExceeded) throw;
    }
  }
}

SessionStatus Operator::DeleteTask(const std::string& task) const {
  return FromProto(
      calls_->Call(&Service::DeleteTask, About<v1::TaskRequest>(task), Seconds::max()));
}

std::int64_t Operator::Backup(const std::filesystem::path& file) const {
  if (std::error_code absent; std::filesystem::exists(file.string() + "-wal", absent)) {
    throw Error(Invalid(file.string(), " is a server's database; give the backup another name"));
  }
  DraftFile draft(file);
  OrThrow(draft.status());
  Checksum checksum;
  std::string stated;
  std::int64_t bytes = 0;
  calls_->ReadBackup([&](const v1::BackupPart& part) {
    OrThrow(draft.Append(part.data()));
    checksum.Add(part.data());
    stated = part.checksum();
    bytes += std::ssize(part.data());
  });
  if (checksum.Finish() != stated) {
    throw Error(absl::DataLossError("the backup was corrupted in transfer; try again"));
  }
  OrThrow(draft.Finish());
  return bytes;
}

}  // namespace nudge
