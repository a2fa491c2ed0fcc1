#pragma once

#include <condition_variable>
#include <functional>
#include <map>

#include "domain/mutex.h"
#include "server/maintenance/maintenance.h"
#include "server/pipeline/feature_audit.h"
#include "server/pipeline/stage.h"
#include "server/pipeline/trainer.h"

namespace nudge {

// The background work for tasks with a running session: one stage inverts corrections and another
// trains the actor. Outside a session, a task is retrained only after an episode is discarded or
// relabelled. Both stages find their work in the database, so a wake-up is only a hint and a
// restart loses nothing.
class Pipeline {
 public:
  Pipeline(storage::Database& database, TaskRegistry& registry, const LearnerOptions& options);
  ~Pipeline() { Stop(); }

  // Says that something about the task has changed. Does not block.
  void Wake(const Task& task) { inversion_.Wake(task); }

  // Ticks that wait for inversion, plus one if there is something new to learn from.
  static absl::StatusOr<std::int64_t> Pending(storage::Connection& sql, const Task& task);

  // All that is wrong with the task, the most pressing first; empty if nothing is.
  std::string DescribeProblems(storage::Connection& sql, const Task& task) const;

  // Sends that description to the task's robots now. This also happens every second.
  void AnnounceProblems(const Task& task);

  // Blocks until nothing is pending. Fails if that cannot come about, or once `cancelled`.
  absl::Status Wait(const Task& task, const std::function<bool()>& cancelled);

  // Blocks while the task's actor is being retrained after a label, but for at most `patience`.
  void WaitForRetraining(const Task& task, std::chrono::seconds patience);

  // Cancels the work in progress and unblocks every waiting call.
  void Stop();

 private:
  // Why the task's work is stuck; OK if it is not.
  absl::Status Problem(const Task& task) const;

  absl::StatusOr<storage::TaskState> StateOf(const Task& task);
  absl::StatusOr<bool> Invert(const Task& task);
  absl::StatusOr<bool> Learn(const Task& task, const std::stop_token& stop);
  void NoteTurn();

  // Calls `done` after each turn of any task, until it returns true or fails.
  absl::Status WaitUntil(const std::function<absl::StatusOr<bool>()>& done);

  storage::Database& database_;
  TaskRegistry& registry_;
  const LearnerOptions options_;
  FeatureAudit audit_;

  Mutex mutex_;
  std::condition_variable turned_;
  // An entry is used only by the thread that is running its task's turn.
  std::map<const Task*, std::optional<Trainer>> trainers_ ABSL_GUARDED_BY(mutex_);
  std::uint64_t turns_ ABSL_GUARDED_BY(mutex_) = 0;
  bool stopped_ ABSL_GUARDED_BY(mutex_) = false;

  Stage learning_;
  Stage inversion_;
  Maintenance maintenance_;
};

}  // namespace nudge
