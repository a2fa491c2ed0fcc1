#include "server/roster.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "actor/actor.h"
#include "domain/validation.h"
#include "server/choice.h"
#include "server/publishing.h"
#include "storage/versions.h"

namespace nudge {

absl::Status Roster::Load() {
  const std::lock_guard refreshing(refresh_mutex_);
  NUDGE_ASSIGN_OR_RETURN(const auto stored, database_.Read(storage::ListTasks));
  for (const storage::Task& row : stored) {
    if (Find(row.name).ok()) continue;
    const Policy* policy = catalog_.WithFingerprint(row.fingerprint);
    Task task{row, policy};
    if (policy == nullptr) {
      task.served = absl::FailedPreconditionError(absl::StrCat(
          "task '", row.name, "' needs policy '", row.policy, "' with fingerprint ",
          row.fingerprint.substr(0, 12), "; start the server with --policy and that bundle"));
      spdlog::warn("{}", task.served.status().message());
    }
    NUDGE_ASSIGN_OR_RETURN(auto directive, Derive(task, nullptr));
    const std::lock_guard lock(mutex_);
    entries_.emplace(row.name, Entry{std::move(task), std::move(directive)});
  }
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<const Directive>> Roster::Derive(
    const Task& task, const std::shared_ptr<const Directive>& current) {
  bool running = false;
  VersionSummary latest;
  NUDGE_ASSIGN_OR_RETURN(
      auto chosen,
      database_.Read([&](storage::Connection& sql) -> absl::StatusOr<std::optional<std::int64_t>> {
        NUDGE_ASSIGN_OR_RETURN(const auto state, storage::ReadTaskState(sql, task.id));
        running = state.session.has_value();
        NUDGE_ASSIGN_OR_RETURN(latest, storage::LatestLearned(sql, task.id));
        return VersionToRun(sql, task.id, state);
      }));
  if (!chosen && task.served.ok()) {
    NUDGE_RETURN_IF_ERROR(database_.Write([&](storage::Connection& sql) -> absl::Status {
      NUDGE_ASSIGN_OR_RETURN(chosen, ZeroNoiseVersion(sql, task, (*task.served)->spec()));
      return absl::OkStatus();
    }));
  }
  const std::int64_t version = chosen.value_or(0);
  const bool newest = version == latest.number;
  if (current && current->session_running == running && current->version == version &&
      current->newest == newest) {
    return current;
  }
  NUDGE_ASSIGN_OR_RETURN(std::string file, database_.Read([&](storage::Connection& sql) {
    return storage::ReadVersionFile(sql, task, version);
  }));
  NUDGE_ASSIGN_OR_RETURN(
      const Actor actor,
      At(absl::StrCat("version ", version, " of task '", task.name, "'"), Actor::Parse(file)));
  return std::make_shared<Directive>(running, version, actor.checksum(), std::move(file), newest);
}

absl::Status Roster::Refresh(const Task& task) {
  const std::lock_guard refreshing(refresh_mutex_);
  NUDGE_ASSIGN_OR_RETURN(const auto directive, Derive(task, DirectiveOf(task)));
  const std::lock_guard lock(mutex_);
  Entry& entry = entries_.at(task.name);
  if (entry.directive == directive) return absl::OkStatus();
  entry.directive = directive;
  for (const auto& [robot, name] : entry.robots) robot->Follow(directive);
  return absl::OkStatus();
}

absl::StatusOr<const Task*> Roster::Find(const std::string& name) const {
  NUDGE_RETURN_IF_ERROR(CheckName("the task's name", name));
  const std::lock_guard lock(mutex_);
  if (const auto found = entries_.find(name); found != entries_.end()) return &found->second.task;
  return absl::NotFoundError(
      absl::StrCat("unknown task '", name,
                   "'; `nudge session list` shows the tasks and `nudge session start` makes one"));
}

std::vector<const Task*> Roster::Tasks() const {
  const std::lock_guard lock(mutex_);
  std::vector<const Task*> tasks;
  tasks.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) tasks.push_back(&entry.task);
  return tasks;
}

void Roster::Join(const Task& task, const std::string& name, Subscriber& robot) {
  const std::lock_guard lock(mutex_);
  Entry& entry = entries_.at(task.name);
  entry.robots[&robot] = name;
  robot.Follow(entry.directive);
}

void Roster::Leave(const Task& task, Subscriber& robot) {
  const std::lock_guard lock(mutex_);
  entries_.at(task.name).robots.erase(&robot);
}

std::vector<std::string> Roster::Robots(const Task& task) const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> names;
  for (const auto& [robot, name] : entries_.at(task.name).robots) names.push_back(name);
  std::ranges::sort(names);
  return names;
}

std::shared_ptr<const Directive> Roster::DirectiveOf(const Task& task) const {
  const std::lock_guard lock(mutex_);
  return entries_.at(task.name).directive;
}

}  // namespace nudge
