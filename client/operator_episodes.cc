// The Operator's methods that import and export episodes.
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
  std::int64_t policy_rows = 0;  // consecutive policy ticks; every `execute` of them start a window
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

// Gives a tick its images. `sent` counts the ticks before it.
using AddImages = std::function<void(const ImportedEpisode&, Tick& tick, std::int64_t sent)>;

// Moves the ticks out of `episodes` and sends them in requests of a bounded size, so only one
// request's images are in memory.
ImportReport Upload(OperatorLink& link, const std::string& task, const TensorFile& file,
                    std::span<ImportedEpisode> episodes, const AddImages& add_images,
                    const ImportProgress& progress) {
  auto request = About<v1::ImportRequest>(task);
  request.set_relabel(HasOutcomes(file));
  std::int64_t total = 0;
  for (const ImportedEpisode& episode : episodes) total += episode.end.length;
  ImportReport report;
  std::size_t bytes = 0;
  const auto send = [&] {
    const auto reply = link.Transfer<v1::ImportReply>("Import", request);
    report.new_ticks += reply.new_ticks();
    report.relabelled += reply.relabelled();
    request.clear_records();
    bytes = 0;
    if (progress) progress(report.ticks, total);
  };
  const auto add = [&](const Record& record) {
    if (bytes >= kUploadBytes) send();
    *request.add_records() = ToProto(record);
    bytes += SizeOf(record);
  };
  for (ImportedEpisode& episode : episodes) {
    for (Tick& tick : episode.ticks) {
      add_images(episode, tick, report.ticks);
      add(std::move(tick));
      ++report.ticks;
    }
    add(episode.end);
    ++report.episodes;
  }
  send();
  return report;
}

// If the server does not have the task's bundle, this sends an empty import so as to throw the
// server's own explanation.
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
  const auto add_images = [&](const ImportedEpisode& episode, Tick& tick, std::int64_t /*sent*/) {
    OrThrow(pictures.AddTo(tick, episode.first_row + tick.index, policy));
  };
  return Upload(*calls_, task, tensors, episodes, add_images, progress);
}

ImportReport Operator::ImportTensors(const std::string& task, const TensorFile& tensors,
                                     const ImageSource& images,
                                     const ImportProgress& progress) const {
  const PolicySpec policy = ServedPolicy(*this, *calls_, task);
  auto episodes = OrThrow(ReadEpisodes(tensors, Status(task).task, policy));
  std::vector<bool> read;
  const auto add_images = [&](const ImportedEpisode& episode, Tick& tick, std::int64_t sent) {
    if (tick.index == 0) read = ImagesRead(episode.ticks, policy);
    if (policy.cameras.empty() || !read[tick.index]) return;
    if (images) tick.observation.images = images(sent);
    OrThrow(At(absl::StrCat("tick ", sent), CheckTick(tick, policy)));
  };
  return Upload(*calls_, task, tensors, episodes, add_images, progress);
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
