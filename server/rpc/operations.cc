#include "server/rpc/operations.h"

#include <spdlog/spdlog.h>

#include "actor/actor.h"
#include "domain/validation.h"
#include "server/maintenance/background.h"
#include "server/maintenance/pruning.h"
#include "server/maintenance/short_commits.h"
#include "server/review/diagnosis.h"
#include "server/review/episode_review.h"
#include "server/tasks/description.h"
#include "server/tasks/task_name.h"
#include "server/versions/evaluation.h"
#include "server/versions/publishing.h"
#include "server/versions/sequential.h"
#include "storage/backup.h"
#include "storage/fork.h"
#include "storage/images.h"
#include "storage/removal.h"
#include "storage/versions.h"

namespace nudge {
namespace {

using storage::Connection;

// A page of an export is one short read, which does not make the write-ahead log grow.
constexpr std::size_t kExportBytes = 1 << 20;

// Each task keeps an actor in memory, and the list of all tasks must fit in one message.
constexpr std::size_t kMaxTasks = 1000;

// Within the minute that a client allows a call.
constexpr std::chrono::seconds kRetrainingPatience(45);

absl::Status CheckUnchanged(const Task& task, const char* what, const std::string& stored,
                            const std::string& asked) {
  if (asked.empty() || asked == stored) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat("task '", task.name, "' has the ", what, " '",
                                                    stored, "', not '", asked,
                                                    "'; use a new task name to change it"));
}

// Copies the episodes into a new task that is not visible yet.
absl::StatusOr<storage::TaskId> CopyEpisodes(storage::Database& database, storage::TaskId source,
                                             const Task& task,
                                             const std::function<bool()>& cancelled) {
  storage::TaskId fork = 0;
  std::int64_t copied = 0;
  NUDGE_RETURN_IF_ERROR(
      InShortCommits(database, cancelled, [&](Connection& sql) -> absl::StatusOr<bool> {
        if (fork == 0) {
          NUDGE_ASSIGN_OR_RETURN(fork, storage::BeginFork(sql, task));
        }
        NUDGE_ASSIGN_OR_RETURN(copied, storage::CopyNextEpisode(sql, source, fork, copied));
        return copied > 0;
      }));
  if (cancelled()) return absl::CancelledError("the caller has disconnected");
  return fork;
}

absl::Status BeginLearning(Connection& sql, const Task& task, Schedule schedule) {
  const PolicySpec& spec = (*task.served)->spec();
  NUDGE_RETURN_IF_ERROR(
      AddNextVersion(sql, task, spec, Actor::PriorTensors(spec), {.origin = kPriorOrigin})
          .status());
  return storage::StartSession(sql, task, schedule);
}

}  // namespace

absl::StatusOr<SessionStatus> Operations::Change(const Task& task,
                                                 const storage::Database::Work& work) {
  NUDGE_RETURN_IF_ERROR(database_.Write(work));
  pipeline_.Wake(task);
  NUDGE_RETURN_IF_ERROR(registry_.Refresh(task));
  return GetSession(task.name);
}

absl::StatusOr<SessionStatus> Operations::StartSession(const SessionRequest& request) {
  if (!request.policy.empty())
    NUDGE_RETURN_IF_ERROR(CheckName("the policy's name", request.policy));
  NUDGE_RETURN_IF_ERROR(CheckInstruction(request.instruction));
  if (request.schedule < Schedule::kBoth || request.schedule > Schedule::kReward) {
    return Invalid("a session learns from corrections, reward or both");
  }
  const std::lock_guard lock(start_mutex_);
  const auto found = registry_.Find(request.task);
  if (absl::IsNotFound(found.status())) return StartNewTask(request);
  NUDGE_ASSIGN_OR_RETURN(const Task* task, found);
  NUDGE_RETURN_IF_ERROR(CheckUnchanged(*task, "policy", task->policy, request.policy));
  NUDGE_RETURN_IF_ERROR(
      CheckUnchanged(*task, "instruction", task->instruction, request.instruction));
  NUDGE_RETURN_IF_ERROR(task->served.status());
  auto status = Change(*task, [&](Connection& sql) {
    NUDGE_RETURN_IF_ERROR(storage::StartSession(sql, *task, request.schedule));
    return storage::InvertAgain(sql, task->id);
  });
  if (status.ok()) spdlog::info("task '{}': session started", task->name);
  return status;
}

absl::StatusOr<Task> Operations::NewTask(const SessionRequest& request) {
  if (registry_.Tasks().size() >= kMaxTasks) {
    return absl::ResourceExhaustedError(absl::StrCat("the server has its limit of ", kMaxTasks,
                                                     " tasks; `nudge task delete` makes room"));
  }
  NUDGE_ASSIGN_OR_RETURN(const Policy* policy, catalog_.Named(request.policy));
  NUDGE_RETURN_IF_ERROR(policy->bundle().CheckInstruction(request.instruction));
  const PolicySpec& spec = policy->spec();
  NUDGE_ASSIGN_OR_RETURN(const std::string name, NormalTaskName(request.task));
  return Task{{0, name, spec.name, spec.fingerprint, request.instruction}, policy};
}

absl::StatusOr<SessionStatus> Operations::StartNewTask(const SessionRequest& request) {
  NUDGE_ASSIGN_OR_RETURN(Task task, NewTask(request));
  NUDGE_RETURN_IF_ERROR(database_.Write([&](Connection& sql) -> absl::Status {
    NUDGE_ASSIGN_OR_RETURN(task.id, storage::AddTask(sql, task));
    return BeginLearning(sql, task, request.schedule);
  }));
  NUDGE_RETURN_IF_ERROR(registry_.Load());
  spdlog::info("task '{}': created with policy '{}', session started", task.name, task.policy);
  return GetSession(task.name);
}

absl::StatusOr<SessionStatus> Operations::ForkTask(const ForkRequest& request,
                                                   const std::function<bool()>& cancelled) {
  NUDGE_RETURN_IF_ERROR(CheckName("the policy's name", request.policy));
  NUDGE_RETURN_IF_ERROR(CheckInstruction(request.instruction));
  const std::lock_guard lock(start_mutex_);
  NUDGE_ASSIGN_OR_RETURN(const Task* source, registry_.Find(request.task));
  if (const auto taken = registry_.Find(request.new_task); !absl::IsNotFound(taken.status())) {
    NUDGE_RETURN_IF_ERROR(taken.status());
    return absl::AlreadyExistsError(
        absl::StrCat("there is already a task '", (*taken)->name, "'; give the fork another name"));
  }
  const std::string& instruction =
      request.instruction.empty() ? source->instruction : request.instruction;
  NUDGE_ASSIGN_OR_RETURN(Task task, NewTask({request.new_task, request.policy, instruction}));
  NUDGE_RETURN_IF_ERROR(database_.Read([&](Connection& sql) {
    return At(absl::StrCat("task '", source->name, "' does not fit policy '", task.policy, "'"),
              CheckSameRobot(sql, *source, (*task.served)->spec()));
  }));
  const absl::Status copied = [&]() -> absl::Status {
    NUDGE_ASSIGN_OR_RETURN(task.id, CopyEpisodes(database_, source->id, task, cancelled));
    return database_.Write([&](Connection& sql) -> absl::Status {
      NUDGE_RETURN_IF_ERROR(storage::FinishFork(sql, task));
      // A fork always imitates the corrections, but explores only if its source did.
      NUDGE_ASSIGN_OR_RETURN(const Schedule last, storage::LastSchedule(sql, source->id));
      return BeginLearning(sql, task, last == Schedule::kCorrections ? last : Schedule::kBoth);
    });
  }();
  if (!copied.ok()) database_.Write(storage::AbandonForks).IgnoreError();
  NUDGE_RETURN_IF_ERROR(copied);
  NUDGE_RETURN_IF_ERROR(registry_.Load());
  NUDGE_ASSIGN_OR_RETURN(const Task* fork, registry_.Find(task.name));
  pipeline_.Wake(*fork);
  spdlog::info("task '{}': forked from '{}' with policy '{}'", task.name, source->name,
               task.policy);
  return GetSession(task.name);
}

absl::StatusOr<SessionStatus> Operations::StopSession(const std::string& name) {
  NUDGE_ASSIGN_OR_RETURN(const Task* task, registry_.Find(name));
  auto status = Change(*task, [&](Connection& sql) {
    NUDGE_RETURN_IF_ERROR(storage::SetTrials(sql, task->id, {}));
    return storage::StopSession(sql, *task);
  });
  if (status.ok()) spdlog::info("task '{}': session stopped", name);
  return status;
}

absl::StatusOr<SessionStatus> Operations::GetSession(const std::string& name) {
  NUDGE_ASSIGN_OR_RETURN(const Task* task, registry_.Find(name));
  return database_.Read([&](Connection& sql) -> absl::StatusOr<SessionStatus> {
    NUDGE_ASSIGN_OR_RETURN(const auto state, storage::ReadTaskState(sql, task->id));
    NUDGE_ASSIGN_OR_RETURN(const auto latest, storage::LatestLearned(sql, task->id));
    NUDGE_ASSIGN_OR_RETURN(const auto evaluation, ReadEvaluation(sql, task->id));
    std::string phase = latest.origin == kPriorOrigin ? "collecting" : latest.origin;
    if (evaluation.episodes_left > 0) phase = "evaluating";
    SessionStatus status = {.task = task->name,
                            .policy = task->policy,
                            .instruction = task->instruction,
                            .phase = state.session ? phase : "stopped",
                            .latest_version = latest.number,
                            .running_version = registry_.DirectiveOf(*task)->version,
                            .pinned = state.pinned.has_value(),
                            .evaluation_episodes = evaluation.episodes_left,
                            .robots = registry_.Robots(*task),
                            .problem = pipeline_.DescribeProblems(sql, *task)};
    NUDGE_RETURN_IF_ERROR(storage::CountEpisodes(sql, task->id, status));
    NUDGE_ASSIGN_OR_RETURN(status.pedal, storage::CountUses(sql, task->id, status.human_ticks));
    NUDGE_ASSIGN_OR_RETURN(status.diagnosis, Diagnose(sql, task->id));
    NUDGE_ASSIGN_OR_RETURN(status.pending, Pipeline::Pending(sql, *task));
    return status;
  });
}

absl::StatusOr<std::vector<SessionStatus>> Operations::ListSessions() {
  std::vector<SessionStatus> sessions;
  for (const Task* task : registry_.Tasks()) {
    const auto status = GetSession(task->name);
    if (registry_.IsRemoved(*task)) continue;
    sessions.push_back(
        status.value_or(SessionStatus{.task = task->name,
                                      .policy = task->policy,
                                      .instruction = task->instruction,
                                      .phase = "stopped",
                                      .problem = std::string(status.status().message())}));
  }
  return sessions;
}

absl::StatusOr<SessionStatus> Operations::WaitSession(const std::string& name,
                                                      const std::function<bool()>& cancelled) {
  NUDGE_ASSIGN_OR_RETURN(const Task* task, registry_.Find(name));
  const absl::Status waited = pipeline_.Wait(*task, cancelled);
  pipeline_.AnnounceProblems(*task);
  NUDGE_RETURN_IF_ERROR(waited);
  return GetSession(name);
}

absl::StatusOr<SessionStatus> Operations::Evaluate(const EvaluationRequest& request) {
  NUDGE_ASSIGN_OR_RETURN(const Task* task, registry_.Find(request.task));
  NUDGE_ASSIGN_OR_RETURN(const Policy* policy, task->served);
  return Change(
      *task, [&](Connection& sql) { return StartEvaluation(sql, *task, policy->spec(), request); });
}

absl::StatusOr<PolicySpec> Operations::GetPolicy(const std::string& name) {
  return ReadTask(name, KnownPolicy);
}

absl::StatusOr<storage::Ingested> Operations::Import(const std::string& name,
                                                     std::vector<Record> records, bool relabel) {
  NUDGE_ASSIGN_OR_RETURN(const Task* task, registry_.Find(name));
  NUDGE_RETURN_IF_ERROR(task->served.status());
  for (const Record& record : records) {
    NUDGE_RETURN_IF_ERROR(CheckRecord(record, (*task->served)->spec()));
  }
  for (bool more = true; more;) {
    NUDGE_ASSIGN_OR_RETURN(const auto ids, database_.Read([&](Connection& sql) {
      return storage::ComputeContentIds(sql, *task);
    }));
    more = ids.size() == storage::kEpisodesIdentifiedAtOnce;
    if (ids.empty()) break;
    NUDGE_RETURN_IF_ERROR(
        database_.Write([&](Connection& sql) { return storage::SaveContentIds(sql, ids); }));
  }
  NUDGE_ASSIGN_OR_RETURN(records, database_.Read([&](Connection& sql) {
    return storage::WithoutOwnEpisodes(sql, task->id, std::move(records));
  }));
  absl::StatusOr<storage::Ingested> stored;
  NUDGE_RETURN_IF_ERROR(database_.Write([&](Connection& sql) {
    stored = storage::Ingest(sql, task->id, "import", records, relabel);
    return stored.status();
  }));
  pipeline_.Wake(*task);
  return stored;
}

absl::StatusOr<storage::Page> Operations::Export(const std::string& name,
                                                 const storage::PageRequest& request) {
  if (!request.whole_task || !request.episode.empty()) {
    NUDGE_RETURN_IF_ERROR(CheckName("the episode's id", request.episode));
  }
  return ReadTask(name, [&](Connection& sql, const Task& task) {
    return storage::ReadPage(sql, task.id, request, kExportBytes);
  });
}

absl::StatusOr<std::vector<EpisodeSummary>> Operations::ListEpisodes(const std::string& name) {
  return ReadTask(
      name, [](Connection& sql, const Task& task) { return storage::ListEpisodes(sql, task.id); });
}

absl::StatusOr<EpisodeDetail> Operations::GetEpisode(const std::string& name,
                                                     const std::string& episode) {
  return ReadTask(
      name, [&](Connection& sql, const Task& task) { return DetailEpisode(sql, task, episode); });
}

absl::StatusOr<std::string> Operations::GetPicture(const std::string& name,
                                                   const std::string& episode, std::int64_t tick,
                                                   const std::string& camera) {
  return ReadTask(name, [&](Connection& sql, const Task& task) -> absl::StatusOr<std::string> {
    NUDGE_ASSIGN_OR_RETURN(const EpisodeSummary summary, FindEpisode(sql, task, episode));
    NUDGE_ASSIGN_OR_RETURN(const auto id, storage::FindEpisodeId(sql, task.id, summary.id));
    return storage::ReadPicture(sql, id, tick, camera);
  });
}

absl::StatusOr<Comparison> Operations::Compare(const ComparisonRequest& request) {
  NUDGE_ASSIGN_OR_RETURN(const Task* task, registry_.Find(request.task));
  return InBackground([&] { return CompareActions(database_, *task, request); });
}

absl::StatusOr<std::vector<Fit>> Operations::GetHistory(const std::string& name,
                                                        std::int64_t most) {
  return ReadTask(name, [&](Connection& sql, const Task& task) {
    return storage::ListFits(sql, task.id, most);
  });
}

absl::StatusOr<EpisodeSummary> Operations::LabelEpisode(const std::string& name,
                                                        const std::string& episode,
                                                        const storage::Label& label) {
  NUDGE_ASSIGN_OR_RETURN(const Task* task, registry_.Find(name));
  if (!label.discarded &&
      !(label.outcome >= Outcome::kSuccess && label.outcome <= Outcome::kAborted)) {
    return Invalid("an episode can be labelled success, failure, timeout or aborted");
  }
  EpisodeSummary summary;
  const auto add_label = [&](Connection& sql) -> absl::Status {
    NUDGE_ASSIGN_OR_RETURN(summary, FindEpisode(sql, *task, episode));
    NUDGE_RETURN_IF_ERROR(storage::AddLabel(sql, task->id, summary.id, label));
    NUDGE_ASSIGN_OR_RETURN(summary, FindEpisode(sql, *task, episode));
    return absl::OkStatus();
  };
  NUDGE_RETURN_IF_ERROR(Change(*task, add_label).status());
  return summary;
}

absl::StatusOr<std::vector<VersionSummary>> Operations::ListVersions(const std::string& name) {
  NUDGE_ASSIGN_OR_RETURN(const Task* task, registry_.Find(name));
  return database_.Read([&](Connection& sql) -> absl::StatusOr<std::vector<VersionSummary>> {
    NUDGE_ASSIGN_OR_RETURN(const auto state, storage::ReadTaskState(sql, task->id));
    NUDGE_ASSIGN_OR_RETURN(auto versions, storage::ListVersions(sql, task->id));
    AddIntervals(versions);
    const std::int64_t running = registry_.DirectiveOf(*task)->version;
    for (VersionSummary& version : versions) {
      version.pinned = version.number == state.pinned;
      version.running = version.number == running;
    }
    return versions;
  });
}

absl::StatusOr<PulledActor> Operations::PullActor(const std::string& name,
                                                  const PullRequest& request) {
  NUDGE_ASSIGN_OR_RETURN(const Task* task, registry_.Find(name));
  if (request.latest) pipeline_.WaitForRetraining(*task, kRetrainingPatience);
  NUDGE_ASSIGN_OR_RETURN(PulledActor pulled, database_.Read([&](Connection& sql) {
    return VersionToPull(sql, *task, request);
  }));
  // A pull must work even on a full disk, so a failure to record it is ignored.
  database_
      .Write([&](Connection& sql) { return storage::MarkPulled(sql, task->id, pulled.version); })
      .IgnoreError();
  return pulled;
}

absl::StatusOr<SessionStatus> Operations::PinVersion(const std::string& name,
                                                     std::optional<std::int64_t> version) {
  NUDGE_ASSIGN_OR_RETURN(const Task* task, registry_.Find(name));
  return Change(*task, [&](Connection& sql) {
    if (version) {
      NUDGE_RETURN_IF_ERROR(ReadVersion(sql, *task, *version).status());
      NUDGE_RETURN_IF_ERROR(storage::MarkPulled(sql, task->id, *version));
      // No robot would run the other candidates, so learning would stay paused.
      NUDGE_RETURN_IF_ERROR(storage::SetTrials(sql, task->id, {}));
    }
    return storage::Pin(sql, task->id, version);
  });
}

absl::StatusOr<SessionStatus> Operations::DeleteTask(const std::string& name,
                                                     const std::function<bool()>& cancelled) {
  std::unique_lock lock(start_mutex_);
  NUDGE_ASSIGN_OR_RETURN(const Task* task, registry_.Find(name));
  // A task that can no longer be read must still be deletable.
  SessionStatus last = GetSession(name).value_or(SessionStatus{.task = name});
  NUDGE_RETURN_IF_ERROR(
      database_.Write([&](Connection& sql) { return storage::MarkDeleted(sql, *task); }));
  registry_.Remove(*task);
  lock.unlock();
  pipeline_.Wake(*task);
  spdlog::info("task '{}': deleted, with {} episodes", name, last.episodes);
  NUDGE_RETURN_IF_ERROR(At("the task is deleted, but its space will be freed only later",
                           PurgeDeleted(database_, cancelled)));
  return last;
}

absl::StatusOr<std::ifstream> Operations::Backup(const std::function<bool()>& cancelled) {
  const std::lock_guard lock(backup_mutex_);
  return InBackground([&] { return storage::CopyDatabase(database_, cancelled); });
}

}  // namespace nudge
