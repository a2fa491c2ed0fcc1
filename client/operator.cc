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
#include "transport/settings.h"

namespace nudge {
namespace {

using Service = OperatorLink::Service;

template <typename Request>
Request About(const std::string& task) {
  OrThrow(CheckName("the task's name", task));
  Request request;
  request.set_task(task);
  return request;
}

v1::VersionRequest AboutVersion(const std::string& task, std::optional<std::int64_t> version) {
  auto request = About<v1::VersionRequest>(task);
  if (version) request.set_version(*version);
  return request;
}

v1::LabelEpisodeRequest AboutEpisode(const std::string& task, const std::string& episode) {
  OrThrow(CheckName("the episode", episode));
  auto request = About<v1::LabelEpisodeRequest>(task);
  request.set_episode(episode);
  return request;
}

// For each record, whether inversion reads its images: it starts a window, or is in the history of
// a tick that does.
std::vector<bool> ImagesRead(const std::vector<Record>& records, const PolicySpec& policy) {
  std::vector<bool> read(records.size());
  std::int64_t policy_rows = 0;  // in a row; a window starts at every `execute`
  for (std::int64_t i = 0; i < std::ssize(records); ++i) {
    const Tick* tick = std::get_if<Tick>(&records[i]);
    policy_rows = tick && tick->control == Control::kPolicy ? policy_rows + 1 : 0;
    const bool starts_window = policy_rows > 0 ? (policy_rows - 1) % policy.execute == 0
                                               : tick && tick->control == Control::kHuman;
    if (!starts_window) continue;
    const std::int64_t earlier = std::min({std::int64_t{policy.history}, tick->index, i});
    std::fill(read.begin() + i - earlier, read.begin() + i + 1, true);
  }
  return read;
}

}  // namespace

class Operator::Calls : public OperatorLink {
 public:
  using OperatorLink::OperatorLink;

  ImportReport Upload(const std::string& task, const PolicySpec& policy,
                      std::vector<Record> records, bool relabel, const ImageSource& images,
                      const ImportProgress& progress) {
    const auto total = std::ranges::count_if(
        records, [](const Record& record) { return std::holds_alternative<Tick>(record); });
    ImportReport report;
    const std::vector<bool> read = ImagesRead(records, policy);
    for (auto next = records.begin(); next != records.end();) {
      auto request = About<v1::ImportRequest>(task);
      request.set_relabel(relabel);
      for (std::size_t bytes = 0; next != records.end() && bytes < kUploadBytes;) {
        const bool needs_images = read[next - records.begin()];
        Record record = std::move(*next++);
        Tick* tick = std::get_if<Tick>(&record);
        if (images && tick && needs_images) {
          tick->observation.images = images(report.ticks);
          OrThrow(At(absl::StrCat("tick ", report.ticks), CheckRecord(record, policy)));
        }
        *request.add_records() = ToProto(record);
        bytes += SizeOf(record);
        ++(tick ? report.ticks : report.episodes);
      }
      const v1::ImportReply reply = Transfer<v1::ImportReply>("Import", request);
      report.new_ticks += reply.new_ticks();
      report.relabelled += reply.relabelled();
      if (progress) progress(report.ticks, total);
    }
    return report;
  }

  std::vector<Recording> Download(const std::string& task, const std::string& episode,
                                  bool images) {
    auto request = About<v1::ExportRequest>(task);
    request.set_episode(episode);
    request.set_images(images);
    std::vector<Tick> ticks;
    while (true) {
      std::vector<Record> page = FromProto(Transfer<v1::ExportReply>("Export", request).records());
      if (page.empty()) throw Error(absl::InternalError("the server sent an empty page"));
      for (Record& record : page) {
        if (const auto* end = std::get_if<EpisodeEnd>(&record))
          return SplitAtGaps(std::move(ticks), *end);
        ticks.push_back(std::get<Tick>(std::move(record)));
      }
      request.set_first_tick(ticks.back().index + 1);
    }
  }

  std::int64_t Backup(DraftFile& file) {
    Checksum checksum;
    std::string stated;
    std::int64_t bytes = 0;
    ReadBackup([&](const v1::BackupPart& part) {
      OrThrow(file.Append(part.data()));
      checksum.Add(part.data());
      stated = part.checksum();
      bytes += std::ssize(part.data());
    });
    if (checksum.Finish() == stated) return bytes;
    throw Error(absl::DataLossError("the backup was damaged on its way; make another"));
  }
};

Operator::Operator(std::string address, WaitHook while_waiting)
    : calls_(std::make_shared<Calls>(std::move(address), std::move(while_waiting))) {}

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

ImportReport Operator::Import(const std::string& task, const std::filesystem::path& file,
                              const ImportProgress& progress) const {
  if (std::error_code absent; std::filesystem::exists(file / "meta/info.json", absent)) {
    throw Error(Invalid(file.string(), " is a LeRobot dataset; use `nudge-lerobot import`"));
  }
  const PolicySpec policy = PolicyOf(task);
  const std::string name = Status(task).task;  // as stored, since episodes' ids are made from it
  const TensorFile episodes = OrThrow(TensorFile::Read(file));
  return calls_->Upload(task, policy,
                        OrThrow(At(file.string(), ReadEpisodes(episodes, name, policy))),
                        HasOutcomes(episodes), {}, progress);
}

ImportReport Operator::ImportTensors(const std::string& task, const TensorFile& episodes,
                                     const ImageSource& images,
                                     const ImportProgress& progress) const {
  const PolicySpec policy = PolicyOf(task);
  PolicySpec checked = policy;
  if (images) checked.cameras.clear();
  return calls_->Upload(task, policy, OrThrow(ReadEpisodes(episodes, Status(task).task, checked)),
                        HasOutcomes(episodes), policy.cameras.empty() ? nullptr : images, progress);
}

ExportReport Operator::Export(const std::string& task, const std::filesystem::path& file) const {
  const PolicySpec policy = PolicyOf(task);
  EpisodesWriter writer;
  const ExportReport report =
      VisitEpisodes(task, false, std::bind_front(&EpisodesWriter::Add, &writer));
  OrThrow(writer.Finish(policy).Write(file));
  return report;
}

ExportReport Operator::VisitEpisodes(const std::string& task, bool images,
                                     const std::function<void(const Recording&)>& visit) const {
  ExportReport report;
  for (const EpisodeSummary& episode : ListEpisodes(task)) {
    if (episode.discarded) continue;
    for (const Recording& part : calls_->Download(task, episode.id, images)) {
      visit(part);
      ++report.episodes;
      report.ticks += std::ssize(part.ticks);
    }
  }
  if (report.episodes > 0) return report;
  throw Error(absl::NotFoundError(absl::StrCat("task '", task, "' has no episodes to export")));
}

std::vector<EpisodeSummary> Operator::ListEpisodes(const std::string& task) const {
  return FromProto(
      calls_->Transfer<v1::EpisodeList>("ListEpisodes", About<v1::TaskRequest>(task)).items());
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
  const std::int64_t bytes = calls_->Backup(draft);
  OrThrow(draft.Finish());
  return bytes;
}

}  // namespace nudge
