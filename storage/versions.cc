#include "storage/versions.h"

namespace nudge::storage {

absl::Status AddVersion(Connection& sql, TaskId task, const VersionSummary& version,
                        const std::string& file) {
  return sql.Run(
      "INSERT INTO versions (task, number, checksum, origin, parent, targets_seen, episodes_seen,"
      " file) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
      {task, version.number, version.checksum, version.origin, version.parent, version.targets_seen,
       version.episodes_seen, Blob{file}});
}

absl::StatusOr<std::vector<VersionSummary>> ListVersions(Connection& sql, TaskId task) {
  return sql.List(
      "SELECT number, origin, checksum, parent, targets_seen, episodes_seen, tried, succeeded"
      " FROM versions LEFT JOIN ("
      "  SELECT version, count(*) AS tried, sum(verdict = ?2 AND human_ticks = 0) AS succeeded"
      "  FROM labelled_episodes WHERE task = ?1 AND verdict NOT IN (?3, ?4) AND NOT discarded"
      "  GROUP BY version) ON version = checksum"
      " WHERE task = ?1 ORDER BY number",
      {task, Outcome::kSuccess, Outcome::kOpen, Outcome::kAborted}, [](Row& row) {
        return VersionSummary{row.Integer(), row.Bytes(),   row.Bytes(),   row.Integer(),
                              row.Integer(), row.Integer(), row.Integer(), row.Integer()};
      });
}

absl::StatusOr<VersionSummary> LatestVersion(Connection& sql, TaskId task) {
  return sql.One("SELECT number, origin FROM versions WHERE task = ? ORDER BY number DESC LIMIT 1",
                 {task}, [](Row& row) { return VersionSummary{row.Integer(), row.Bytes()}; });
}

absl::StatusOr<std::string> ReadVersionFile(Connection& sql, const Task& task,
                                            std::int64_t number) {
  return sql.One(
      "SELECT file FROM versions WHERE task = ? AND number = ?", {task.id, number},
      [](Row& row) { return row.Bytes(); },
      absl::NotFoundError(absl::StrCat("task '", task.name, "' has no version ", number,
                                       "; `nudge actor list` shows those it has")));
}

absl::Status SaveLearner(Connection& sql, TaskId task, const SavedLearner& learner) {
  const DataCursor& cursor = learner.cursor;
  return sql.Run("INSERT OR REPLACE INTO learners VALUES (?, ?, ?, ?, ?)",
                 {task, cursor.target, cursor.revision, cursor.label, Blob{learner.state}});
}

absl::StatusOr<SavedLearner> ReadLearner(Connection& sql, TaskId task) {
  SavedLearner learner;
  NUDGE_RETURN_IF_ERROR(sql.ForEach(
      "SELECT seen_target, seen_revision, seen_label, state FROM learners WHERE task = ?", {task},
      [&](Row& row) { learner = {{row.Integer(), row.Integer(), row.Integer()}, row.Bytes()}; }));
  return learner;
}

}  // namespace nudge::storage
