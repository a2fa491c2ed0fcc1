// The operator's calls that move whole episodes.
#include <algorithm>

#include "client/operator.h"
#include "client/operator_link.h"
#include "domain/episodes_file.h"
#include "domain/episodes_writer.h"
#include "domain/status_macros.h"
#include "proto/convert.h"
#include "transport/settings.h"

namespace nudge {
namespace {

// For each tick, whether inversion reads its images: it starts a window, or is in the history of a
// tick that does.
std::vector<bool> ImagesRead(const std::vector<Tick>& ticks, const PolicySpec& policy) {
  std::vector<bool> read(ticks.size());
  std::int64_t policy_rows = 0;  // in a row; a window starts at every `execute`
  for (const Tick& tick : ticks) {
    policy_rows = tick.control == Control::kPolicy ? policy_rows + 1 : 0;
    const bool starts_window =
        policy_rows > 0 ? (policy_rows - 1) % policy.execute == 0 : tick.control == Control::kHuman;
    if (!starts_window) continue;
    const std::int64_t earlier = std::min<std::int64_t>(policy.history, tick.index);
    std::fill(read.begin() + tick.index - earlier, read.begin() + tick.index + 1, true);
  }
  return read;
}

// Sends records in requests of a bounded size.
class Upload {
 public:
  Upload(OperatorLink& link, const std::string& task, const TensorFile& file,
         std::span<const ImportedEpisode> episodes, ImportProgress progress)
      : link_(link), request_(About<v1::ImportRequest>(task)), progress_(std::move(progress)) {
    request_.set_relabel(HasOutcomes(file));
    for (const ImportedEpisode& episode : episodes) total_ += episode.end.length;
  }

  std::int64_t ticks() const { return report_.ticks; }

  void Add(const Record& record) {
    if (bytes_ >= kUploadBytes) Send();
    *request_.add_records() = ToProto(record);
    bytes_ += SizeOf(record);
    ++(std::holds_alternative<Tick>(record) ? report_.ticks : report_.episodes);
  }

  ImportReport Finish() {
    Send();
    return report_;
  }

 private:
  void Send() {
    const auto reply = link_.Transfer<v1::ImportReply>("Import", request_);
    report_.new_ticks += reply.new_ticks();
    report_.relabelled += reply.relabelled();
    request_.clear_records();
    bytes_ = 0;
    if (progress_) progress_(report_.ticks, total_);
  }

  OperatorLink& link_;
  v1::ImportRequest request_;
  const ImportProgress progress_;
  std::size_t bytes_ = 0;
  std::int64_t total_ = 0;
  ImportReport report_;
};

// The server says that it lacks the bundle, and what to do about it, in answer to any import.
PolicySpec ServedPolicy(const Operator& server, OperatorLink& link, const std::string& task) {
  PolicySpec policy = server.PolicyOf(task);
  if (policy.horizon == 0) link.Transfer<v1::ImportReply>("Import", About<v1::ImportRequest>(task));
  return policy;
}

}  // namespace

ImportReport Operator::Import(const std::string& task, const std::filesystem::path& file,
                              const ImportProgress& progress) const {
  if (std::error_code absent; std::filesystem::exists(file / "meta/info.json", absent)) {
    throw Error(Invalid(file.string(), " is a LeRobot dataset; use `nudge-lerobot import`"));
  }
  const PolicySpec policy = ServedPolicy(*this, *calls_, task);
  const std::string name = Status(task).task;  // as stored, since episodes' ids are made from it
  TensorFile::Bulk jpegs = {kJpegTensor};
  const TensorFile tensors = OrThrow(TensorFile::ReadAround(file, jpegs));
  auto episodes = OrThrow(At(file.string(), ReadEpisodes(tensors, name, policy)));
  const auto pictures = OrThrow(At(file.string(), StoredPictures::Open(tensors, file, jpegs)));
  if (!policy.cameras.empty() || jpegs.size > 0) {
    for (const ImportedEpisode& episode : episodes) {
      for (Tick tick : episode.ticks) {
        const std::int64_t row = episode.first_row + tick.index;
        pictures.AddStandIns(tick, row, policy);
        OrThrow(At(absl::StrCat(file.string(), ": row ", row), CheckTick(tick, policy)));
      }
    }
  }
  Upload upload(*calls_, task, tensors, episodes, progress);
  for (ImportedEpisode& episode : episodes) {
    for (Tick& stored : episode.ticks) {
      Tick tick = std::move(stored);
      OrThrow(pictures.AddTo(tick, episode.first_row + tick.index, policy));
      upload.Add(std::move(tick));
    }
    upload.Add(episode.end);
  }
  return upload.Finish();
}

ImportReport Operator::ImportTensors(const std::string& task, const TensorFile& tensors,
                                     const ImageSource& images,
                                     const ImportProgress& progress) const {
  const PolicySpec policy = ServedPolicy(*this, *calls_, task);
  auto episodes = OrThrow(ReadEpisodes(tensors, Status(task).task, policy));
  Upload upload(*calls_, task, tensors, episodes, progress);
  for (ImportedEpisode& episode : episodes) {
    const std::vector<bool> read = ImagesRead(episode.ticks, policy);
    for (Tick& stored : episode.ticks) {
      Tick tick = std::move(stored);
      if (!policy.cameras.empty() && read[tick.index]) {
        if (images) tick.observation.images = images(upload.ticks());
        OrThrow(At(absl::StrCat("tick ", upload.ticks()), CheckTick(tick, policy)));
      }
      upload.Add(std::move(tick));
    }
    upload.Add(episode.end);
  }
  return upload.Finish();
}

ExportReport Operator::Export(const std::string& task, const std::filesystem::path& file) const {
  EpisodesWriter writer(file, PolicyOf(task));
  const ExportReport report =
      VisitEpisodes(task, true, [&](const Recording& part) { OrThrow(writer.Add(part)); });
  OrThrow(writer.Finish());
  return report;
}

ExportReport Operator::VisitEpisodes(const std::string& task, bool images,
                                     const std::function<void(const Recording&)>& visit) const {
  auto request = About<v1::ExportRequest>(task);
  request.set_images(images);
  request.set_whole_task(true);
  ExportReport report;
  std::vector<Tick> ticks;
  do {
    const auto page = calls_->Transfer<v1::ExportReply>("Export", request);
    for (Record& record : FromProto(page.records())) {
      if (Tick* tick = std::get_if<Tick>(&record)) {
        ticks.push_back(std::move(*tick));
        continue;
      }
      for (const Recording& part :
           SplitAtGaps(std::exchange(ticks, {}), std::get<EpisodeEnd>(record))) {
        visit(part);
        ++report.episodes;
        report.ticks += std::ssize(part.ticks);
      }
    }
    request.set_episode(page.next_episode());
    request.set_first_tick(page.next_tick());
  } while (!request.episode().empty());
  if (report.episodes > 0) return report;
  throw Error(absl::NotFoundError(absl::StrCat("task '", task, "' has no episodes to export")));
}

}  // namespace nudge
