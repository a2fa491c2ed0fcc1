#include "storage/tasks.h"

namespace nudge::storage {
namespace {

const absl::Status& Deleted() {
  static const absl::Status status =
      absl::NotFoundError("the task has been deleted; `nudge session start` makes a new one");
  return status;
}

}  // namespace

absl::StatusOr<TaskId> AddTask(Connection& sql, const Task& task) {
  return sql.Integer(
      "INSERT INTO tasks (name, policy, fingerprint, instruction) VALUES (?, ?, ?, ?) RETURNING id",
      {task.name, task.policy, task.fingerprint, task.instruction});
}

absl::StatusOr<std::vector<Task>> ListTasks(Connection& sql) {
  return sql.List("SELECT id, name, policy, fingerprint, instruction FROM tasks WHERE NOT deleted",
                  {}, [](Row& row) {
                    return Task{row.Integer(), row.Bytes(), row.Bytes(), row.Bytes(), row.Bytes()};
                  });
}

absl::StatusOr<TaskState> ReadTaskState(Connection& sql, TaskId task) {
  return sql.One(
      "SELECT (SELECT schedule FROM sessions WHERE task = ?1 AND stopped IS NULL), pinned,"
      " revision, learned_revision, withheld FROM tasks WHERE id = ?1 AND NOT deleted",
      {task},
      [](Row& row) {
        const auto schedule = row.MaybeInteger();
        return TaskState{schedule ? std::optional(static_cast<Schedule>(*schedule)) : std::nullopt,
                         row.MaybeInteger(), row.Integer(), row.Integer(), row.Bytes()};
      },
      Deleted());
}

absl::Status CheckExists(Connection& sql, TaskId task) {
  return sql
      .One(
          "SELECT 1 FROM tasks WHERE id = ? AND NOT deleted", {task}, [](Row&) { return true; },
          Deleted())
      .status();
}

absl::StatusOr<Shapes> ReadShapes(Connection& sql, TaskId task) {
  return sql.One(
      "SELECT shapes_state, shapes_action, shapes_features, shapes_noise, shapes_horizon"
      " FROM tasks WHERE id = ?",
      {task},
      [](Row& row) {
        return Shapes{row.Integer(), row.Integer(), row.Integer(), row.Integer(), row.Integer()};
      },
      Deleted());
}

absl::Status SetShapes(Connection& sql, TaskId task, const Shapes& shapes) {
  return sql.Run(
      "UPDATE tasks SET shapes_state = ?, shapes_action = ?, shapes_features = ?,"
      " shapes_noise = ?, shapes_horizon = ? WHERE id = ?",
      {shapes.state, shapes.action, shapes.features, shapes.noise, shapes.horizon, task});
}

absl::StatusOr<std::string> ReadDescription(Connection& sql, TaskId task) {
  return sql.One(
      "SELECT description FROM tasks WHERE id = ?", {task}, [](Row& row) { return row.Bytes(); },
      Deleted());
}

absl::Status SetDescription(Connection& sql, TaskId task, const std::string& description) {
  return sql.Run("UPDATE tasks SET description = ? WHERE id = ?", {description, task});
}

absl::StatusOr<Schedule> LastSchedule(Connection& sql, TaskId task) {
  return sql.One("SELECT schedule FROM sessions WHERE task = ? ORDER BY id DESC LIMIT 1", {task},
                 [](Row& row) { return static_cast<Schedule>(row.Integer()); });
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

absl::Status SetWithheld(Connection& sql, TaskId task, const std::string& why) {
  return sql.Run("UPDATE tasks SET withheld = ? WHERE id = ?", {why, task});
}

absl::StatusOr<std::int64_t> RaiseRevision(Connection& sql, TaskId task) {
  return sql.Integer("UPDATE tasks SET revision = revision + 1 WHERE id = ? RETURNING revision",
                     {task});
}

absl::Status MarkLearned(Connection& sql, TaskId task, std::int64_t revision) {
  return sql.Run("UPDATE tasks SET learned_revision = ? WHERE id = ?", {revision, task});
}

}  // namespace nudge::storage
