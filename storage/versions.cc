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
      "SELECT number, origin, checksum, parent, targets_seen, episodes_seen, tried, succeeded,"
      " autonomy"
      " FROM versions LEFT JOIN ("
      "  SELECT version, count(*) AS tried, sum(verdict = ?2 AND human_ticks = 0) AS succeeded,"
      "  avg((verdict = ?2) * (1 - 1.0 * human_ticks / max(ticks, 1))) AS autonomy"
      "  FROM labelled_episodes WHERE task = ?1 AND verdict NOT IN (?3, ?4) AND NOT discarded"
      "  GROUP BY version) ON version = checksum"
      " WHERE task = ?1 ORDER BY number",
      {task, Outcome::kSuccess, Outcome::kOpen, Outcome::kAborted}, [](Row& row) {
        VersionSummary version = {row.Integer(), row.Bytes(),   row.Bytes(),   row.Integer(),
                                  row.Integer(), row.Integer(), row.Integer(), row.Integer()};
        version.autonomy = row.Real();
        return version;
      });
}

absl::StatusOr<VersionSummary> LatestLearned(Connection& sql, TaskId task) {
  return sql.One(
      "SELECT number, origin FROM versions WHERE task = ? AND origin NOT IN (?, ?)"
      " ORDER BY number DESC LIMIT 1",
      {task, std::string(kZeroOrigin), std::string(kTicketOrigin)},
      [](Row& row) { return VersionSummary{row.Integer(), row.Bytes()}; });
}

absl::StatusOr<std::vector<std::int64_t>> RunningVersions(Connection& sql, TaskId task) {
  return sql.List(
      "SELECT number FROM episodes AS e JOIN versions AS v ON v.task = e.task AND checksum = "
      "version"
      " WHERE e.task = ? AND settled IS NULL AND outcome = 0 AND arrived > unixepoch() - 600",
      {task}, [](Row& row) { return row.Integer(); });
}

absl::StatusOr<std::int64_t> NextVersionNumber(Connection& sql, TaskId task) {
  return sql.Integer("SELECT coalesce(max(number) + 1, 0) FROM versions WHERE task = ?", {task});
}

absl::Status SetTrials(Connection& sql, TaskId task, const std::vector<Trial>& trials) {
  NUDGE_RETURN_IF_ERROR(sql.Run("DELETE FROM evaluations WHERE task = ?", {task}));
  for (const Trial& trial : trials) {
    NUDGE_RETURN_IF_ERROR(sql.Run("INSERT OR REPLACE INTO evaluations VALUES (?, ?, ?, ?)",
                                  {task, trial.version, trial.episodes, trial.failures}));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Trial>> ListTrials(Connection& sql, TaskId task) {
  return sql.List("SELECT version, episodes, failures FROM evaluations WHERE task = ?", {task},
                  [](Row& row) { return Trial{row.Integer(), row.Integer(), row.Integer()}; });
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
