#include "server/pipeline.h"

#include <algorithm>

#include "server/evaluation.h"
#include "server/inverter.h"

namespace nudge {
namespace {

// How soon a wait notices that its caller has gone.
constexpr std::chrono::milliseconds kCancelCheck(500);

absl::StatusOr<bool> HasMoreToLearn(storage::Connection& sql, const Task& task) {
  NUDGE_ASSIGN_OR_RETURN(const storage::TaskState state, storage::ReadTaskState(sql, task.id));
  if (state.learned_revision == state.revision) return false;
  NUDGE_ASSIGN_OR_RETURN(const EvaluationProgress evaluation, ReadEvaluation(sql, task.id));
  return evaluation.episodes_left == 0;
}

}  // namespace

Pipeline::Pipeline(storage::Database& database, Roster& roster, const LearnerOptions& options)
    : database_(database),
      roster_(roster),
      options_(options),
      learning_("learning", std::bind_front(&Pipeline::Learn, this), [this] { NoteTurn(); }),
      inversion_(
          "inversion", [this](const Task& task, const std::stop_token&) { return Invert(task); },
          [this] { NoteTurn(); }) {
  for (const Task* task : roster.Tasks()) Wake(*task);
}

absl::StatusOr<storage::TaskState> Pipeline::StateOf(const Task& task) {
  return database_.Read(
      [&](storage::Connection& sql) { return storage::ReadTaskState(sql, task.id); });
}

absl::StatusOr<bool> Pipeline::Invert(const Task& task) {
  NUDGE_ASSIGN_OR_RETURN(const storage::TaskState state, StateOf(task));
  bool inverted = false;
  if (state.session && task.served.ok()) {
    NUDGE_ASSIGN_OR_RETURN(inverted, InvertNextBatch(database_, task, audit_));
  }
  learning_.Wake(task);
  return inverted;
}

absl::StatusOr<bool> Pipeline::Learn(const Task& task, const std::stop_token& stop) {
  NUDGE_ASSIGN_OR_RETURN(const storage::TaskState state, StateOf(task));
  const bool learning = state.session && task.served.ok();
  if (learning && state.learned_revision == state.revision && roster_.DirectiveOf(task)->newest) {
    return false;
  }
  // An ended episode is evidence and a begun one may be a trial, so what robots run may change.
  NUDGE_RETURN_IF_ERROR(roster_.Refresh(task));
  std::unique_lock lock(mutex_);
  std::optional<Trainer>& trainer = trainers_[&task];
  lock.unlock();
  if (!learning) {
    trainer.reset();
    return false;
  }
  NUDGE_ASSIGN_OR_RETURN(const bool due, database_.Read([&](storage::Connection& sql) {
    return HasMoreToLearn(sql, task);
  }));
  if (!due) return false;

  UseOneTorchThread();
  if (!trainer) trainer.emplace(database_, roster_, task, **task.served, options_);
  if (absl::Status status = trainer->Round(*state.session, stop); !status.ok()) {
    trainer.reset();
    return status;
  }
  return true;
}

absl::StatusOr<std::int64_t> Pipeline::Pending(storage::Connection& sql, const Task& task) {
  NUDGE_ASSIGN_OR_RETURN(std::int64_t pending, HasMoreToLearn(sql, task));
  NUDGE_ASSIGN_OR_RETURN(const auto uncut, storage::ListUncut(sql, task.id));
  for (const storage::UncutEpisode& episode : uncut) {
    pending += std::max<std::int64_t>(1, episode.length - episode.cut_to);
  }
  return pending;
}

absl::Status Pipeline::Problem(const Task& task) const {
  NUDGE_RETURN_IF_ERROR(task.served.status());
  NUDGE_RETURN_IF_ERROR(inversion_.Problem(task));
  return learning_.Problem(task);
}

absl::Status Pipeline::Wait(const Task& task, const std::function<bool()>& cancelled) {
  std::unique_lock lock(mutex_);
  while (!stopped_) {
    const std::uint64_t seen = turns_;
    lock.unlock();
    NUDGE_ASSIGN_OR_RETURN(const auto pending, database_.Read([&](storage::Connection& sql) {
      return Pending(sql, task);
    }));
    if (pending == 0) return roster_.Refresh(task);
    NUDGE_ASSIGN_OR_RETURN(const storage::TaskState state, StateOf(task));
    if (!state.session) {
      return absl::FailedPreconditionError(absl::StrCat(
          "task '", task.name, "' has data to learn from but no session; start one first"));
    }
    if (absl::Status problem = Problem(task); !problem.ok() && !absl::IsUnavailable(problem)) {
      return problem;
    }
    if (cancelled()) return absl::CancelledError("the caller has gone");
    lock.lock();
    turned_.wait_for(lock, kCancelCheck, [&] { return turns_ != seen || stopped_; });
  }
  return absl::UnavailableError("the server is stopping");
}

void Pipeline::NoteTurn() {
  const std::lock_guard lock(mutex_);
  ++turns_;
  turned_.notify_all();
}

void Pipeline::Stop() {
  {
    const std::lock_guard lock(mutex_);
    stopped_ = true;
    turned_.notify_all();
  }
  inversion_.Stop();
  learning_.Stop();
}

}  // namespace nudge
