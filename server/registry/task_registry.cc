#include "server/registry/task_registry.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <ranges>
#include <thread>

#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "domain/suggestion.h"
#include "domain/validation.h"
#include "server/tasks/description.h"
#include "server/tasks/task_name.h"
#include "server/versions/choice.h"
#include "server/versions/evaluation.h"
#include "server/versions/publishing.h"
#include "storage/versions.h"

namespace nudge {
namespace {

// A version sent to hundreds of robots at once would hold up all their acknowledgements.
constexpr std::size_t kBurstBytes = 2 << 20;
constexpr std::chrono::milliseconds kBetweenBursts(10);

// Stores the policy's description and array sizes. Storage uses the sizes to detect damaged rows.
absl::Status StorePolicy(storage::Database& database, const Task& task) {
  if (!task.served.ok()) return absl::OkStatus();
  const PolicySpec& spec = (*task.served)->spec();
  const storage::Shapes shapes = {spec.state_size(), spec.action_size(), spec.feature_size,
                                  spec.noise_size(), spec.horizon};
  const std::string description = Describe(spec);
  const auto stored = database.Read([&](storage::Connection& sql) -> absl::StatusOr<bool> {
    NUDGE_ASSIGN_OR_RETURN(const auto known, storage::ReadShapes(sql, task.id));
    return known == shapes && storage::ReadDescription(sql, task.id).value_or("") == description;
  });
  if (stored.value_or(true)) return stored.status();
  return database.Write([&](storage::Connection& sql) {
    NUDGE_RETURN_IF_ERROR(storage::SetShapes(sql, task.id, shapes));
    return storage::SetDescription(sql, task.id, description);
  });
}

absl::Status Ambiguous(const std::string& name, const std::vector<const Task*>& alike) {
  const auto quote = [](std::string* list, const Task* task) {
    absl::StrAppend(list, "$'", absl::CEscape(task->name), "'");
  };
  return absl::FailedPreconditionError(absl::StrCat(
      "'", name, "' could mean ", alike.size(), " tasks, whose names differ only in spaces or in",
      " how accents are encoded; give one exactly, which in Bash is ",
      absl::StrJoin(alike, " or ", quote)));
}

}  // namespace

absl::Status TaskRegistry::Load() {
  const std::lock_guard loading(load_mutex_);
  NUDGE_ASSIGN_OR_RETURN(const auto stored, database_.Read(storage::ListTasks));
  for (const storage::Task& row : stored) {
    if (const Lock lock(mutex_); entries_.contains(row.id)) continue;
    const Policy* policy = catalog_.WithFingerprint(row.fingerprint);
    Task task{row, policy};
    if (policy == nullptr) {
      task.served = absl::FailedPreconditionError(
          absl::StrCat("task '", row.name, "' needs policy '", row.policy, "' with fingerprint ",
                       row.fingerprint.substr(0, 12),
                       "; start the server with --policy and that bundle, or `nudge task fork` it "
                       "to a policy that the server has"));
      spdlog::warn("{}", task.served.status().message());
    }
    auto directive = Derive(task, nullptr);
    if (!directive.ok()) {
      spdlog::error("task '{}': {}", row.name, directive.status().message());
      task.served = absl::FailedPreconditionError(
          absl::StrCat("task '", row.name, "' could not be read (", directive.status().message(),
                       "); restart the server, restore a backup or delete the task"));
      directive = std::make_shared<Directive>();
    }
    const Lock lock(mutex_);
    Entry& entry = entries_[row.id];
    entry.task = std::move(task);
    entry.directive = *std::move(directive);
    entry.normal_name = NormalTaskName(row.name).value_or(row.name);
    named_[row.name] = &entry.task;
  }
  return absl::OkStatus();
}

void TaskRegistry::Remove(const Task& task) {
  const Lock lock(mutex_);
  named_.erase(task.name);
}

bool TaskRegistry::IsRemoved(const Task& task) const {
  const Lock lock(mutex_);
  const auto found = named_.find(task.name);
  return found == named_.end() || found->second != &task;
}

absl::StatusOr<std::shared_ptr<const Directive>> TaskRegistry::Derive(
    const Task& task, const std::shared_ptr<const Directive>& current) {
  // The server must start even on a full disk. This is tried again before the task learns.
  StorePolicy(database_, task).IgnoreError();
  const auto evaluation =
      database_.Read([&](storage::Connection& sql) { return ReadEvaluation(sql, task.id); });
  if (evaluation.ok() && evaluation->newly_beaten) {
    database_.Write([&](storage::Connection& sql) { return DropBeatenVersions(sql, task.id); })
        .IgnoreError();
  }
  while (true) {
    std::int64_t version = 0;
    auto directive = DeriveOnce(task, current, version);
    if (directive.ok() || !database_.health().IsSetAside(task.id, version)) return directive;
  }
}

absl::StatusOr<std::shared_ptr<const Directive>> TaskRegistry::DeriveOnce(
    const Task& task, const std::shared_ptr<const Directive>& current, std::int64_t& version) {
  bool running = false;
  float exploration = 0;
  VersionSummary latest;
  NUDGE_ASSIGN_OR_RETURN(
      auto chosen,
      database_.Read([&](storage::Connection& sql) -> absl::StatusOr<std::optional<std::int64_t>> {
        NUDGE_ASSIGN_OR_RETURN(const auto state, storage::ReadTaskState(sql, task.id));
        running = state.session.has_value();
        NUDGE_ASSIGN_OR_RETURN(latest, storage::LatestLearned(sql, task.id));
        NUDGE_ASSIGN_OR_RETURN(exploration, ExplorationStrength(sql, task.id, state));
        return VersionToRun(sql, task.id, state);
      }));
  if (!chosen && task.served.ok()) {
    const absl::Status added = database_.Write([&](storage::Connection& sql) -> absl::Status {
      NUDGE_ASSIGN_OR_RETURN(chosen, ZeroNoiseVersion(sql, task, (*task.served)->spec()));
      return absl::OkStatus();
    });
    if (current) NUDGE_RETURN_IF_ERROR(added);
    if (!added.ok()) chosen.reset();
  }
  version = chosen.value_or(0);
  if (version == 0) exploration = 0;  // the frozen policy is run as it is
  const bool newest = version == latest.number;
  if (current && current->session_running == running && current->version == version &&
      current->newest == newest && current->exploration == exploration) {
    return current;
  }
  NUDGE_ASSIGN_OR_RETURN(CheckedVersion checked, database_.Read([&](storage::Connection& sql) {
    return ReadVersion(sql, task, version);
  }));
  return std::make_shared<Directive>(running, version, checked.checksum, std::move(checked.file),
                                     newest, exploration);
}

absl::Status TaskRegistry::Refresh(const Task& task) {
  Lock lock(mutex_);
  Entry& entry = entries_.at(task.id);
  lock.unlock();
  const std::lock_guard refreshing(entry.refreshing);
  NUDGE_ASSIGN_OR_RETURN(const auto directive, Derive(task, DirectiveOf(task)));
  while (!TellSome(task, directive)) std::this_thread::sleep_for(kBetweenBursts);
  return absl::OkStatus();
}

bool TaskRegistry::TellSome(const Task& task, const std::shared_ptr<const Directive>& directive) {
  const Lock lock(mutex_);
  Entry& entry = entries_.at(task.id);
  std::size_t bytes = 0;
  for (auto& [robot, member] : entry.robots) {
    if (member.told == directive) continue;
    if (bytes >= kBurstBytes) return false;
    if (member.told->checksum != directive->checksum) bytes += directive->actor_file.size();
    robot->Follow(member.told = directive);
  }
  entry.directive = directive;
  return true;
}

void TaskRegistry::AnnounceProblem(const Task& task, const std::string& problem) {
  const Lock lock(mutex_);
  Entry& entry = entries_.at(task.id);
  if (std::exchange(entry.problem, problem) == problem) return;
  for (const auto& [robot, member] : entry.robots) robot->Warn(problem);
}

absl::StatusOr<const Task*> TaskRegistry::Find(const std::string& name) const {
  NUDGE_RETURN_IF_ERROR(CheckName("the task's name", name));
  const Lock lock(mutex_);
  if (const auto found = named_.find(name); found != named_.end()) return found->second;
  NUDGE_ASSIGN_OR_RETURN(const std::string normal, NormalTaskName(name));
  std::vector<const Task*> alike;
  for (const Task* task : std::views::values(named_)) {
    if (entries_.at(task->id).normal_name == normal) alike.push_back(task);
  }
  if (alike.size() == 1) return alike.front();
  if (!alike.empty()) return Ambiguous(name, alike);
  const auto keys = std::views::keys(named_);
  return absl::NotFoundError(
      absl::StrCat("unknown task '", name, "'", Suggestion(name, {keys.begin(), keys.end()}),
                   "; `nudge session list` shows the tasks and `nudge session start` makes one"));
}

std::vector<const Task*> TaskRegistry::Tasks() const {
  const Lock lock(mutex_);
  std::vector<const Task*> tasks;
  tasks.reserve(named_.size());
  for (const auto& [name, task] : named_) tasks.push_back(task);
  return tasks;
}

void TaskRegistry::Join(const Task& task, const std::string& name, Subscriber& robot) {
  const Lock lock(mutex_);
  Entry& entry = entries_.at(task.id);
  entry.robots[&robot] = {name, entry.directive};
  robot.Follow(entry.directive);
  if (!entry.problem.empty()) robot.Warn(entry.problem);
}

void TaskRegistry::Leave(const Task& task, Subscriber& robot) {
  const Lock lock(mutex_);
  entries_.at(task.id).robots.erase(&robot);
}

std::vector<std::string> TaskRegistry::Robots(const Task& task) const {
  const Lock lock(mutex_);
  std::vector<std::string> names;
  for (const auto& [robot, member] : entries_.at(task.id).robots) names.push_back(member.name);
  std::ranges::sort(names);
  return names;
}

std::shared_ptr<const Directive> TaskRegistry::DirectiveOf(const Task& task) const {
  const Lock lock(mutex_);
  return entries_.at(task.id).directive;
}

}  // namespace nudge
