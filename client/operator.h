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

// Receives the number of ticks that an import has stored, or a fork has learned from, so far.
using ImportProgress = std::function<void(std::int64_t done, std::int64_t total)>;

// Returns the images of one tick of an import. Ticks are counted across episodes, in order of
// episode number. A tick that the policy drove may have no images.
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

  // Starts an evaluation and returns at once. The status says how many episodes it still needs, and
  // ListVersions gives the result.
  SessionStatus Evaluate(const EvaluationRequest& request) const;

  // Checks the whole episodes file before it sends any of it. Importing again adds nothing, so an
  // interrupted import can simply be repeated. An outcome that has changed in the file is applied.
  ImportReport Import(const std::string& task, const std::filesystem::path& file,
                      const ImportProgress& progress = {}) const;

  // Like Import, for a file in memory. `images` is called while the ticks are being sent, and only
  // for the ticks whose images inversion needs.
  ImportReport ImportTensors(const std::string& task, const TensorFile& tensors,
                             const ImageSource& images, const ImportProgress& progress = {}) const;

  // The description of the task's policy, which an import must match. If the server no longer has
  // the task's bundle, only the names, cameras and control rate are filled in.
  PolicySpec PolicyOf(const std::string& task) const;

  // Both read the episodes that are not discarded, oldest first and with their current labels, and
  // throw if there are none. Export writes an episodes file. Neither needs the task's bundle.
  ExportReport Export(const std::string& task, const std::filesystem::path& file) const;
  ExportReport VisitEpisodes(const std::string& task, bool images,
                             const std::function<void(const Recording&)>& visit) const;

  std::vector<EpisodeSummary> ListEpisodes(const std::string& task) const;

  // `episode` is the episode's number, its id, or a unique prefix of its id. A string of fewer than
  // eight decimal digits is always read as a number.
  EpisodeDetail ShowEpisode(const std::string& task, const std::string& episode) const;
  EpisodeSummary Relabel(const std::string& task, const std::string& episode,
                         Outcome outcome) const;
  EpisodeSummary Discard(const std::string& task, const std::string& episode,
                         bool discard = true) const;

  // Compares the actions of the frozen policy and of a version, from the request's first tick to
  // the end of the episode.
  Comparison Compare(ComparisonRequest request) const;

  std::vector<VersionSummary> ListVersions(const std::string& task) const;

  // How well each learned version fits the corrections, oldest first.
  std::vector<Fit> History(const std::string& task) const;

  // Downloads an actor, by default the version that robots run outside a session. With `latest` it
  // is the newest learned version, even if no robot has run it. It is also written to `file`,
  // unless that is empty.
  PulledActor Pull(const std::string& task, std::optional<std::int64_t> version = {},
                   const std::filesystem::path& file = {}, bool latest = false) const;

  // Robots run a pinned version, in and out of sessions, while learning goes on.
  SessionStatus Pin(const std::string& task, std::int64_t version) const;
  SessionStatus Unpin(const std::string& task) const;

  // Copies a task's episodes to a new task with another policy, and returns once the new task has
  // learned from them. Its session keeps running. If this call is interrupted after the copy, the
  // server continues learning.
  SessionStatus Fork(const ForkRequest& request, const ImportProgress& progress = {}) const;

  // Permanently deletes the task with its episodes and versions, and returns its last status. It
  // does not ask for confirmation, and is refused during a session.
  SessionStatus DeleteTask(const std::string& task) const;

  // Writes the server's whole database to a local file while robots keep working, and returns its
  // size in bytes. An existing file is replaced only once the new one is complete.
  std::int64_t Backup(const std::filesystem::path& file) const;

 private:
  std::shared_ptr<OperatorLink> calls_;
};

}  // namespace nudge
