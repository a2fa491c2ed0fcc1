// Tasks and their sessions.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "domain/reports.h"
#include "storage/connection.h"

namespace nudge::storage {

using TaskId = std::int64_t;

// What never changes about a task.
struct Task {
  TaskId id = 0;
  std::string name;
  std::string policy;
  std::string fingerprint;
  std::string instruction;
};

struct TaskState {
  std::optional<Schedule> session;  // empty if none is running
  std::optional<std::int64_t> pinned;
  std::int64_t revision = 0;  // rises whenever there is something new to learn
  std::int64_t learned_revision = 0;
  std::string withheld;  // why the last round published nothing; empty if it published
};

// How many values the task's policy takes in each kind of array. All are 0 until they are set.
struct Shapes {
  std::int64_t state = 0;
  std::int64_t action = 0;
  std::int64_t features = 0;
  std::int64_t noise = 0;
  std::int64_t horizon = 0;
  bool operator==(const Shapes&) const = default;
};

absl::StatusOr<TaskId> AddTask(Connection& sql, const Task& task);
absl::StatusOr<std::vector<Task>> ListTasks(Connection& sql);

// Both give kNotFound if the task has been deleted.
absl::StatusOr<TaskState> ReadTaskState(Connection& sql, TaskId task);
absl::Status CheckExists(Connection& sql, TaskId task);

absl::StatusOr<Shapes> ReadShapes(Connection& sql, TaskId task);
absl::Status SetShapes(Connection& sql, TaskId task, const Shapes& shapes);

// What an export or a fork needs to know of the task's policy when its bundle is gone: the names of
// the joints and cameras, and the rate. It is empty until it is set.
absl::StatusOr<std::string> ReadDescription(Connection& sql, TaskId task);
absl::Status SetDescription(Connection& sql, TaskId task, const std::string& description);

// Of the newest session, running or not.
absl::StatusOr<Schedule> LastSchedule(Connection& sql, TaskId task);

// Each fails if the task is already in the state asked for.
absl::Status StartSession(Connection& sql, const Task& task, Schedule schedule);
absl::Status StopSession(Connection& sql, const Task& task);

absl::Status Pin(Connection& sql, TaskId task, std::optional<std::int64_t> version);

absl::Status SetWithheld(Connection& sql, TaskId task, const std::string& why);

// Returns the new revision.
absl::StatusOr<std::int64_t> RaiseRevision(Connection& sql, TaskId task);
absl::Status MarkLearned(Connection& sql, TaskId task, std::int64_t revision);

}  // namespace nudge::storage
