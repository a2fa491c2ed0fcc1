#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/error.h"
#include "domain/policy_spec.h"
#include "domain/recording.h"
#include "domain/reports.h"
#include "domain/tensor_file.h"
#include "domain/waiting.h"

namespace nudge {

inline constexpr const char* kDefaultAddress = "127.0.0.1:7470";

// Told how many of an import's ticks are stored so far, or of a fork's are learned from.
using ImportProgress = std::function<void(std::int64_t done, std::int64_t total)>;

// The images of an import's tick, counted in order of episode number. A policy tick may have none.
using ImageSource = std::function<std::vector<Image>(std::int64_t tick)>;

class OperatorLink;

struct ExportReport {
  std::int64_t episodes = 0;
  std::int64_t ticks = 0;
};

// Runs sessions on a server. Every call blocks and throws Error. Any thread may call it.
class Operator {
 public:
  // Connects at the first call.
  explicit Operator(std::string address = kDefaultAddress, WaitHook while_waiting = {});

  // Creates the task if it is new.
  SessionStatus StartSession(const SessionRequest& request) const;
  SessionStatus StopSession(const std::string& task) const;
  SessionStatus Status(const std::string& task) const;
  std::vector<SessionStatus> ListSessions() const;

  // Returns when all stored data is inverted and learned from.
  SessionStatus Wait(const std::string& task, std::optional<Seconds> timeout = {}) const;

  // Returns at once. The status says how many episodes it needs, and ListVersions the result.
  SessionStatus Evaluate(const EvaluationRequest& request) const;

  // Checks the whole episodes file before it sends any of it. Importing again adds nothing, so an
  // interrupted import can simply be repeated. An outcome that has changed in the file is applied.
  ImportReport Import(const std::string& task, const std::filesystem::path& file,
                      const ImportProgress& progress = {}) const;

  // The same for a file in memory. Its images are asked for as they are sent, and only where
  // inversion reads them.
  ImportReport ImportTensors(const std::string& task, const TensorFile& tensors,
                             const ImageSource& images, const ImportProgress& progress = {}) const;

  // What an import must match. Without the task's bundle it has only the names, cameras and rate.
  PolicySpec PolicyOf(const std::string& task) const;

  // Both give the episodes that are not discarded, oldest first and as relabelled, and throw if
  // there is none. Export writes an episodes file. Neither needs the task's bundle.
  ExportReport Export(const std::string& task, const std::filesystem::path& file) const;
  ExportReport VisitEpisodes(const std::string& task, bool images,
                             const std::function<void(const Recording&)>& visit) const;

  std::vector<EpisodeSummary> ListEpisodes(const std::string& task) const;

  // `episode` is its number, its id, or a start of its id that no other has. Fewer than eight
  // decimal digits are always a number.
  EpisodeDetail ShowEpisode(const std::string& task, const std::string& episode) const;
  EpisodeSummary Relabel(const std::string& task, const std::string& episode,
                         Outcome outcome) const;
  EpisodeSummary Discard(const std::string& task, const std::string& episode,
                         bool discard = true) const;

  // The whole episode from the request's first tick on.
  Comparison Compare(ComparisonRequest request) const;

  std::vector<VersionSummary> ListVersions(const std::string& task) const;

  // For each learned version, oldest first.
  std::vector<Fit> History(const std::string& task) const;

  // By default the version that robots run outside a session. With `latest` it is the newest
  // learned one, even if that has not been tried. Writes `file` too, unless that is empty.
  PulledActor Pull(const std::string& task, std::optional<std::int64_t> version = {},
                   const std::filesystem::path& file = {}, bool latest = false) const;

  // Robots run a pinned version, in and out of sessions, while learning goes on.
  SessionStatus Pin(const std::string& task, std::int64_t version) const;
  SessionStatus Unpin(const std::string& task) const;

  // Copies a task's episodes to a new task of another policy, and returns once that has learned
  // from them. Its session keeps running, and the server carries on if this call is interrupted
  // then.
  SessionStatus Fork(const ForkRequest& request, const ImportProgress& progress = {}) const;

  // Removes the task for good, with its episodes and versions, and returns its last status. It asks
  // nobody, and is refused during a session.
  SessionStatus DeleteTask(const std::string& task) const;

  // Writes the server's whole database to a file on this machine, while robots carry on, and
  // returns its size in bytes. An older file is replaced only by a whole new one.
  std::int64_t Backup(const std::filesystem::path& file) const;

 private:
  std::shared_ptr<OperatorLink> calls_;
};

}  // namespace nudge
