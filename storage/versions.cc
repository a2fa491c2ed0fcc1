#include "storage/versions.h"

#include <algorithm>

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

absl::Status AddFit(Connection& sql, TaskId task, const Fit& fit) {
  const auto episode = [&](std::size_t i) {
    const auto& episodes = fit.contradicting_episodes;
    return i < episodes.size() ? std::optional(episodes[i]) : std::nullopt;
  };
  return sql.Run("INSERT OR REPLACE INTO fits VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                 {task, fit.version, fit.held_out, fit.error, fit.frozen_error, fit.unreachable,
                  fit.critic_loss, fit.contradicted, episode(0), episode(1)});
}

absl::StatusOr<std::vector<Fit>> ListFits(Connection& sql, TaskId task, std::int64_t most) {
  const auto read = [](Row& row) {
    Fit fit = {row.Integer(), row.Integer(), row.Real(), row.Real(), row.Real()};
    if (const float loss = row.Real(); loss >= 0) fit.critic_loss = loss;
    fit.contradicted = row.Real();
    for (const auto episode : {row.MaybeInteger(), row.MaybeInteger()}) {
      if (episode) fit.contradicting_episodes.push_back(*episode);
    }
    return fit;
  };
  NUDGE_ASSIGN_OR_RETURN(
      auto fits,
      sql.List(
          "SELECT version, held_out, error, frozen_error, unreachable, coalesce(critic_loss, -1),"
          " contradicted, one_episode, other_episode FROM fits WHERE task = ?"
          " ORDER BY version DESC LIMIT ?",
          {task, most}, read));
  std::ranges::reverse(fits);
  return fits;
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
      " WHERE task = ? AND (judged OR (human_ticks > 0 AND NOT discarded))"
      " ORDER BY number DESC LIMIT ?",
      {task, most}, [](Row& row) {
        return RecentEpisode{row.Integer() != 0, row.Integer() != 0, row.Integer() != 0};
      });
}

absl::StatusOr<std::optional<std::int64_t>> VersionWith(Connection& sql, TaskId task,
                                                        const std::string& checksum) {
  return sql.One("SELECT max(number) FROM versions WHERE task = ? AND checksum = ?",
                 {task, checksum}, [](Row& row) { return row.MaybeInteger(); });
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
  return absl::NotFoundError(
      absl::StrCat("version ", number, " of task '", task.name,
                   "' was pruned: it had never been pinned or pulled, and was not among the newest "
                   "or the best; `nudge actor list` shows those that are kept"));
}

absl::Status MarkPulled(Connection& sql, TaskId task, std::int64_t number) {
  return sql.Run("INSERT OR IGNORE INTO pulls VALUES (?, ?)", {task, number});
}

absl::Status SaveLearner(Connection& sql, TaskId task, const SavedLearner& learner) {
  const auto& [cursor, coverage] = learner;
  return sql.Run("INSERT OR REPLACE INTO learners VALUES (?, ?, ?, ?, ?, ?)",
                 {task, cursor.target, cursor.revision, cursor.label, coverage.correction,
                  coverage.transitions});
}

absl::StatusOr<SavedLearner> ReadLearner(Connection& sql, TaskId task) {
  SavedLearner learner;
  NUDGE_RETURN_IF_ERROR(sql.ForEach(
      "SELECT seen_target, seen_revision, seen_label, imitated, reinforced FROM learners"
      " WHERE task = ?",
      {task}, [&](Row& row) {
        learner = {{row.Integer(), row.Integer(), row.Integer()}, {row.Integer(), row.Integer()}};
      }));
  return learner;
}

absl::StatusOr<bool> LearnedFromRelabelled(Connection& sql, TaskId task) {
  NUDGE_ASSIGN_OR_RETURN(const SavedLearner learner, ReadLearner(sql, task));
  return RelabelledSince(sql, task, learner.cursor);
}

}  // namespace nudge::storage
