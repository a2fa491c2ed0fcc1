#include "server/pipeline/pipeline.h"

#include <malloc.h>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_join.h"
#include "server/pipeline/inverter.h"
#include "server/pipeline/problems.h"
#include "server/versions/evaluation.h"
#include "storage/versions.h"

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

absl::StatusOr<bool> MustRetrain(storage::Connection& sql, const Task& task) {
  NUDGE_ASSIGN_OR_RETURN(const bool relabelled, storage::LearnedFromRelabelled(sql, task.id));
  if (!relabelled || !task.served.ok()) return false;
  return HasMoreToLearn(sql, task);
}

}  // namespace

Pipeline::Pipeline(storage::Database& database, TaskRegistry& registry,
                   const LearnerOptions& options)
    : database_(database),
      registry_(registry),
      options_(options),
      learning_("learning", std::bind_front(&Pipeline::Learn, this), [this] { NoteTurn(); }),
      inversion_(
          "inversion", [this](const Task& task, const std::stop_token&) { return Invert(task); },
          [this] { NoteTurn(); }),
      maintenance_(
          database, registry, [this](const Task& task) { Wake(task); },
          std::bind_front(&Pipeline::AnnounceProblems, this)) {
  for (const Task* task : registry.Tasks()) Wake(*task);
}

absl::StatusOr<storage::TaskState> Pipeline::StateOf(const Task& task) {
  return database_.Read(
      [&](storage::Connection& sql) { return storage::ReadTaskState(sql, task.id); });
}

absl::StatusOr<bool> Pipeline::Invert(const Task& task) {
  if (registry_.IsRemoved(task)) {
    learning_.Wake(task);
    return false;
  }
  NUDGE_ASSIGN_OR_RETURN(const storage::TaskState state, StateOf(task));
  bool inverted = false;
  if (state.session && task.served.ok()) {
    NUDGE_ASSIGN_OR_RETURN(inverted, InvertNextBatch(database_, task, audit_));
  }
  learning_.Wake(task);
  return inverted;
}

absl::StatusOr<bool> Pipeline::Learn(const Task& task, const std::stop_token& stop) {
  Lock lock(mutex_);
  std::optional<Trainer>& trainer = trainers_[&task];
  lock.unlock();
  if (registry_.IsRemoved(task)) {
    trainer.reset();
    return false;
  }
  NUDGE_ASSIGN_OR_RETURN(const storage::TaskState state, StateOf(task));
  const bool learning = state.session && task.served.ok();
  if (learning && state.learned_revision == state.revision && registry_.DirectiveOf(task)->newest) {
    return false;
  }
  // The choice of version depends on which episodes have ended and which are running, so it may
  // have changed.
  NUDGE_RETURN_IF_ERROR(registry_.Refresh(task));
  if (!learning) trainer.reset();
  NUDGE_ASSIGN_OR_RETURN(const bool due, database_.Read([&](storage::Connection& sql) {
    return learning ? HasMoreToLearn(sql, task) : MustRetrain(sql, task);
  }));
  if (!due) return false;
  NUDGE_ASSIGN_OR_RETURN(const Schedule schedule,
                         learning ? *state.session : database_.Read([&](storage::Connection& sql) {
                           return storage::LastSchedule(sql, task.id);
                         }));

  UseOneTorchThread();
  if (!trainer) trainer.emplace(database_, registry_, task, **task.served, options_);
  absl::Cleanup drop = [&] { trainer.reset(); };
  NUDGE_RETURN_IF_ERROR(trainer->Round(schedule, stop));
  std::move(drop).Cancel();
  // Return the round's memory to the system. Otherwise each thread's malloc arena would keep tens
  // of megabytes.
  malloc_trim(0);
  return true;
}

absl::StatusOr<std::int64_t> Pipeline::Pending(storage::Connection& sql, const Task& task) {
  NUDGE_ASSIGN_OR_RETURN(const bool more_to_learn, HasMoreToLearn(sql, task));
  NUDGE_ASSIGN_OR_RETURN(std::int64_t uncut, storage::CountUncut(sql, task.id));
  if (uncut > 0 && task.served.ok() && (*task.served)->bundle().runtime == "worker") {
    constexpr int kEpisodesCounted = 1024;  // any more count with their current pass alone
    NUDGE_ASSIGN_OR_RETURN(const auto episodes, storage::ListUncut(sql, task.id, kEpisodesCounted));
    for (const storage::UncutEpisode& episode : episodes) {
      if (!episode.ended) continue;
      const std::int64_t left = std::max<std::int64_t>(1, episode.length - episode.cut_to);
      uncut += TicksLeftInPasses(episode.length, episode.human_ticks, episode.pass, left) - left;
    }
  }
  return uncut + more_to_learn;
}

absl::Status Pipeline::Problem(const Task& task) const {
  NUDGE_RETURN_IF_ERROR(task.served.status());
  NUDGE_RETURN_IF_ERROR(inversion_.Problem(task));
  return learning_.Problem(task);
}

std::string Pipeline::DescribeProblems(storage::Connection& sql, const Task& task) const {
  std::string stuck(Problem(task).message());
  // A write failure explains any other stalled work, so it replaces that message.
  if (const absl::Status failure = database_.health().write_failure(); !failure.ok()) {
    stuck = absl::StrCat("nothing is acknowledged until the server's disk can be written again: ",
                         failure.message());
  }
  auto listed = ListLearningProblems(sql, task.id, stuck);
  std::vector<std::string> problems =
      listed.ok() ? *std::move(listed) : std::vector{stuck, std::string(listed.status().message())};
  problems.insert(problems.end(), {audit_.Warning(task), database_.health().Damage(task.id)});
  std::erase(problems, "");
  return absl::StrJoin(problems, "; ");
}

void Pipeline::AnnounceProblems(const Task& task) {
  if (registry_.Robots(task).empty()) return registry_.AnnounceProblem(task, "");
  const auto problems = database_.Read([&](storage::Connection& sql) {
    return absl::StatusOr<std::string>(DescribeProblems(sql, task));
  });
  registry_.AnnounceProblem(task, problems.value_or(std::string(problems.status().message())));
}

absl::Status Pipeline::Wait(const Task& task, const std::function<bool()>& cancelled) {
  NUDGE_RETURN_IF_ERROR(maintenance_.AbandonOrphans(task));
  NUDGE_RETURN_IF_ERROR(WaitUntil([&]() -> absl::StatusOr<bool> {
    // A label retrains the actor even without a session, and that round may be half done.
    const bool busy = inversion_.IsBusy(task) || learning_.IsBusy(task);
    NUDGE_ASSIGN_OR_RETURN(
        const bool done, database_.Read([&](storage::Connection& sql) -> absl::StatusOr<bool> {
          NUDGE_ASSIGN_OR_RETURN(const auto pending, Pending(sql, task));
          NUDGE_ASSIGN_OR_RETURN(const auto state, storage::ReadTaskState(sql, task.id));
          if (pending == 0 || state.session || busy) return pending == 0;
          return absl::FailedPreconditionError(absl::StrCat(
              "task '", task.name, "' has data to learn from but no session; start one first"));
        }));
    if (done) return true;
    if (absl::Status problem = Problem(task); !problem.ok() && !absl::IsUnavailable(problem)) {
      return problem;
    }
    if (cancelled()) return absl::CancelledError("the caller has disconnected");
    return false;
  }));
  return registry_.Refresh(task);
}

void Pipeline::WaitForRetraining(const Task& task, std::chrono::seconds patience) {
  const auto until = std::chrono::steady_clock::now() + patience;
  WaitUntil([&]() -> absl::StatusOr<bool> {
    NUDGE_RETURN_IF_ERROR(learning_.Problem(task));
    NUDGE_ASSIGN_OR_RETURN(const bool retraining, database_.Read([&](storage::Connection& sql) {
      return MustRetrain(sql, task);
    }));
    return !retraining || std::chrono::steady_clock::now() > until;
  }).IgnoreError();
}

absl::Status Pipeline::WaitUntil(const std::function<absl::StatusOr<bool>()>& done) {
  Lock lock(mutex_);
  while (!stopped_) {
    const std::uint64_t seen = turns_;
    lock.unlock();
    if (const auto answer = done(); answer.value_or(true)) return answer.status();
    lock.lock();
    turned_.wait_for(lock, kCancelCheck, [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
      return turns_ != seen || stopped_;
    });
  }
  return absl::UnavailableError("the server is stopping");
}

void Pipeline::NoteTurn() {
  const Lock lock(mutex_);
  ++turns_;
  turned_.notify_all();
}

void Pipeline::Stop() {
  {
    const Lock lock(mutex_);
    stopped_ = true;
    turned_.notify_all();
  }
  maintenance_.Stop();
  inversion_.Stop();
  learning_.Stop();
}

}  // namespace nudge
