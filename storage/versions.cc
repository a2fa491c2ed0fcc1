#include "storage/versions.h"

#include "domain/checksum.h"
#include "storage/removal.h"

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
      "SELECT number, origin, checksum, parent, targets_seen, episodes_seen, episodes, successes,"
      " autonomy * 1e-9 / episodes, length(file) = 0, near_autonomy * 1e-9 / episodes"
      " FROM versions LEFT JOIN evidence USING (task, checksum) WHERE task = ? ORDER BY number",
      {task}, [&](Row& row) {
        VersionSummary version = {row.Integer(), row.Bytes(),   row.Bytes(),   row.Integer(),
                                  row.Integer(), row.Integer(), row.Integer(), row.Integer()};
        version.autonomy = row.Real();
        version.pruned = row.Integer() != 0 || sql.health().IsSetAside(task, version.number);
        version.near_autonomy = row.Real();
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
      "SELECT v.number FROM episodes AS e INDEXED BY running_episodes"
      " CROSS JOIN versions AS v ON v.task = e.task AND checksum = version"
      " WHERE e.task = ? AND outcome = 0 AND abandoned = 0",
      {task}, [](Row& row) { return row.Integer(); });
}

absl::StatusOr<std::vector<RecentEpisode>> RecentEpisodes(Connection& sql, TaskId task, int most) {
  return sql.List(
      "SELECT verdict = 1, human_ticks > 0, judged FROM episodes"
      " WHERE task = ? AND (judged OR human_ticks > 0) ORDER BY number DESC LIMIT ?",
      {task, most}, [](Row& row) {
        return RecentEpisode{row.Integer() != 0, row.Integer() != 0, row.Integer() != 0};
      });
}

absl::StatusOr<std::int64_t> NextVersionNumber(Connection& sql, TaskId task) {
  return sql.Integer("SELECT coalesce(max(number) + 1, 0) FROM versions WHERE task = ?", {task});
}

absl::Status SetTrials(Connection& sql, TaskId task, const std::vector<Trial>& trials) {
  NUDGE_RETURN_IF_ERROR(sql.Run("DELETE FROM evaluations WHERE task = ?", {task}));
  for (const Trial& trial : trials) {
    NUDGE_RETURN_IF_ERROR(sql.Run("INSERT OR REPLACE INTO evaluations VALUES (?, ?, ?, ?, ?, ?)",
                                  {task, trial.version, trial.episodes, trial.failures,
                                   trial.episodes_before, trial.successes_before}));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Trial>> ListTrials(Connection& sql, TaskId task) {
  return sql.List(
      "SELECT version, episodes, failures, episodes_before, successes_before FROM evaluations "
      "WHERE task = ?",
      {task}, [](Row& row) {
        return Trial{row.Integer(), row.Integer(), row.Integer(), row.Integer(), row.Integer()};
      });
}

absl::StatusOr<std::string> ReadVersionFile(Connection& sql, const Task& task,
                                            std::int64_t number) {
  NUDGE_ASSIGN_OR_RETURN(
      std::string file,
      sql.One(
          "SELECT file FROM versions WHERE task = ? AND number = ?", {task.id, number},
          [](Row& row) { return row.Bytes(); },
          absl::NotFoundError(absl::StrCat("task '", task.name, "' has no version ", number,
                                           "; `nudge actor list` shows those it has"))));
  if (!file.empty()) return file;
  return absl::NotFoundError(absl::StrCat(
      "version ", number, " of task '", task.name, "' was pruned: it was over ", kKeptDays,
      " days old and had never been pulled; `nudge actor list` shows those that are kept"));
}

absl::Status MarkPulled(Connection& sql, TaskId task, std::int64_t number) {
  return sql.Run("INSERT OR IGNORE INTO pulls VALUES (?, ?)", {task, number});
}

absl::Status SaveLearner(Connection& sql, TaskId task, const SavedLearner& learner) {
  const DataCursor& cursor = learner.cursor;
  return sql.Run("INSERT OR REPLACE INTO learners VALUES (?, ?, ?, ?, ?, ?)",
                 {task, cursor.target, cursor.revision, cursor.label, Blob{learner.state},
                  Checksum().Add(learner.state).Finish()});
}

absl::StatusOr<SavedLearner> ReadLearner(Connection& sql, TaskId task) {
  SavedLearner learner;
  std::string checksum;  // schema 1 had none
  NUDGE_RETURN_IF_ERROR(sql.ForEach(
      "SELECT seen_target, seen_revision, seen_label, state, checksum FROM learners WHERE task = ?",
      {task}, [&](Row& row) {
        learner = {{row.Integer(), row.Integer(), row.Integer()}, row.Bytes()};
        checksum = row.Bytes();
      }));
  if (!checksum.empty() && checksum != Checksum().Add(learner.state).Finish()) {
    sql.health().NoteDamage(task, "the learner's state fails its checksum, so it learns anew");
    learner.state.clear();
  }
  return learner;
}

absl::Status ForgetLearnerState(Connection& sql, TaskId task) {
  return sql.Run("UPDATE learners SET state = x'', checksum = NULL WHERE task = ?", {task});
}

absl::StatusOr<bool> LearnedFromRelabelled(Connection& sql, TaskId task) {
  DataCursor cursor;
  NUDGE_RETURN_IF_ERROR(sql.ForEach(
      "SELECT seen_target, seen_revision, seen_label FROM learners WHERE task = ?", {task},
      [&](Row& row) { cursor = {row.Integer(), row.Integer(), row.Integer()}; }));
  return RelabelledSince(sql, task, cursor);
}

}  // namespace nudge::storage
