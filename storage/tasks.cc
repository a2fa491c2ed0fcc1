#include "storage/tasks.h"

namespace nudge::storage {

absl::StatusOr<TaskId> AddTask(Connection& sql, const Task& task) {
  return sql.Integer(
      "INSERT INTO tasks (name, policy, fingerprint, instruction) VALUES (?, ?, ?, ?) RETURNING id",
      {task.name, task.policy, task.fingerprint, task.instruction});
}

absl::StatusOr<std::vector<Task>> ListTasks(Connection& sql) {
  return sql.List("SELECT id, name, policy, fingerprint, instruction FROM tasks", {}, [](Row& row) {
    return Task{row.Integer(), row.Bytes(), row.Bytes(), row.Bytes(), row.Bytes()};
  });
}

absl::StatusOr<TaskState> ReadTaskState(Connection& sql, TaskId task) {
  return sql.One(
      "SELECT (SELECT schedule FROM sessions WHERE task = ?1 AND stopped IS NULL), pinned,"
      " revision, learned_revision FROM tasks WHERE id = ?1",
      {task}, [](Row& row) {
        const auto schedule = row.MaybeInteger();
        return TaskState{schedule ? std::optional(static_cast<Schedule>(*schedule)) : std::nullopt,
                         row.MaybeInteger(), row.Integer(), row.Integer()};
      });
}

absl::Status StartSession(Connection& sql, const Task& task, Schedule schedule) {
  NUDGE_RETURN_IF_ERROR(sql.Run("INSERT OR IGNORE INTO sessions (task, schedule) VALUES (?, ?)",
                                {task.id, schedule}));
  if (sql.changes() == 0) {
    return absl::AlreadyExistsError(
        absl::StrCat("task '", task.name, "' already has a running session; use it or stop it"));
  }
  // Another schedule may have something to learn from data that the last one left alone.
  return sql.Run("UPDATE tasks SET revision = revision + 1 WHERE id = ? AND revision > 0",
                 {task.id});
}

absl::Status StopSession(Connection& sql, const Task& task) {
  NUDGE_RETURN_IF_ERROR(sql.Run(
      "UPDATE sessions SET stopped = unixepoch() WHERE task = ? AND stopped IS NULL", {task.id}));
  if (sql.changes() > 0) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("task '", task.name, "' has no running session to stop"));
}

absl::Status Pin(Connection& sql, TaskId task, std::optional<std::int64_t> version) {
  return sql.Run("UPDATE tasks SET pinned = ? WHERE id = ?", {version, task});
}

absl::StatusOr<std::int64_t> RaiseRevision(Connection& sql, TaskId task) {
  return sql.Integer("UPDATE tasks SET revision = revision + 1 WHERE id = ? RETURNING revision",
                     {task});
}

absl::Status MarkLearned(Connection& sql, TaskId task, std::int64_t revision) {
  return sql.Run("UPDATE tasks SET learned_revision = ? WHERE id = ?", {revision, task});
}

}  // namespace nudge::storage
