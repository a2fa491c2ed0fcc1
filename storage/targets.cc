#include "storage/targets.h"

#include <algorithm>
#include <ranges>

#include "storage/soundness.h"

namespace nudge::storage {
namespace {

#define NUDGE_TARGET_COLUMNS "tick, control, rows, features, noise, error, calls"
#define NUDGE_TARGETS \
  NUDGE_TARGET_COLUMNS ", t.id, number FROM targets AS t JOIN episodes AS e ON e.id = episode"

NoiseTarget ReadTarget(Row& row) {
  return {row.Integer(),
          static_cast<Control>(row.Integer()),
          static_cast<int>(row.Integer()),
          row.Floats(),
          row.Floats(),
          row.Real(),
          static_cast<int>(row.Integer()),
          row.Integer(),
          row.Integer()};
}

bool IsSound(Connection& sql, TaskId task, const NoiseTarget& target, const Shapes& shapes) {
  const absl::Status status = CheckStored(target, shapes);
  if (!status.ok()) {
    sql.health().NoteDamage(task,
                            absl::StrCat("a target at tick ", target.tick, ": ", status.message()));
  }
  return status.ok();
}

absl::StatusOr<Episode> ReadEpisode(Connection& sql, TaskId task, EpisodeId id,
                                    const Shapes& shapes) {
  Episode episode;
  NUDGE_ASSIGN_OR_RETURN(episode.end, ReadEnd(sql, id));
  const std::int64_t first = std::max<std::int64_t>(0, episode.end.length - kMaxEpisodeTicksRead);
  NUDGE_ASSIGN_OR_RETURN(episode.ticks, ReadTicks(sql, id, first, kMaxEpisodeTicksRead));
  NUDGE_ASSIGN_OR_RETURN(episode.targets, sql.List("SELECT " NUDGE_TARGETS
                                                   " WHERE episode = ? AND tick >= ? ORDER BY tick",
                                                   {id, first}, ReadTarget));
  std::erase_if(episode.targets,
                [&](const auto& target) { return !IsSound(sql, task, target, shapes); });
  NUDGE_ASSIGN_OR_RETURN(
      episode.ran_prior,
      sql.Integer("SELECT count(*) FROM episodes AS e CROSS JOIN versions AS v"
                  " ON v.task = e.task AND checksum = version WHERE e.id = ? AND origin = ?",
                  {id, std::string(kPriorOrigin)}));
  return episode;
}

// Returns the ids of the new targets, newest first. Some may be noise recovered from policy ticks
// and not corrections. The first read goes through the task's episodes, since most targets may
// belong to other tasks.
absl::StatusOr<std::vector<std::int64_t>> NewTargets(Connection& sql, TaskId task,
                                                     std::int64_t after, std::int64_t most) {
  const auto id = [](Row& row) { return row.Integer(); };
  if (after == 0) {
    return sql.List(
        "SELECT t.id FROM (SELECT id, sum(targets) OVER (ORDER BY id DESC) - targets AS newer"
        "  FROM episodes WHERE task = ? AND targets > 0 AND NOT discarded) AS e"
        " CROSS JOIN targets AS t ON t.episode = e.id WHERE newer < ? ORDER BY t.id DESC",
        {task, most}, id);
  }
  return sql.List(
      "SELECT t.id FROM targets AS t CROSS JOIN episodes AS e ON e.id = t.episode"
      " WHERE t.id > ? AND control = ? AND task = ? AND NOT discarded ORDER BY t.id DESC LIMIT ?",
      {after, Control::kHuman, task, most}, id);
}

}  // namespace

absl::StatusOr<std::vector<UncutEpisode>> ListUncut(Connection& sql, TaskId task, int count) {
  // Running episodes go first, because an operator is waiting for their result. Finer passes go
  // last.
  return sql.List(
      "SELECT id, cut_to, length, closed, pass, human_ticks, closed AND outcome = 0, number, "
      "examined"
      " FROM episodes INDEXED BY uncut_episodes WHERE task = ? AND waiting > 0 ORDER BY closed, "
      "pass, id LIMIT ?",
      {task, count}, [](Row& row) {
        return UncutEpisode{row.Integer(),      row.Integer(), row.Integer(),
                            row.Integer() != 0, row.Integer(), row.Integer(),
                            row.Integer() != 0, row.Integer(), row.Integer()};
      });
}

absl::StatusOr<std::int64_t> CountUncut(Connection& sql, TaskId task) {
  return sql.Integer("SELECT sum(waiting) FROM totals WHERE task = ?", {task});
}

absl::Status SaveProgress(Connection& sql, TaskId task, const CutProgress& progress) {
  const UncutEpisode& episode = progress.episode;
  // While it was being inverted, it may have been deleted, abandoned, resumed or queued again.
  NUDGE_ASSIGN_OR_RETURN(
      const bool unchanged,
      sql.Integer(
          "SELECT count(*) FROM episodes WHERE id = ? AND task = ?"
          " AND (abandoned AND outcome = 0) = ?3 AND (NOT ?3 OR length = ?4)"
          " AND cut_to = ? AND pass = ?",
          {episode.id, task, episode.abandoned, episode.length, episode.cut_to, episode.pass}));
  if (!unchanged) return absl::OkStatus();
  std::int64_t corrections = 0;
  std::int64_t unreachable = 0;
  std::int64_t recovered = 0;
  for (const NoiseTarget& target : progress.targets) {
    NUDGE_RETURN_IF_ERROR(sql.Run("INSERT OR IGNORE INTO targets (episode, " NUDGE_TARGET_COLUMNS
                                  ") VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                                  {episode.id, target.tick, target.control, target.rows,
                                   target.features, target.noise, target.error, target.calls}));
    if (sql.changes() == 0) continue;  // it was cut while the episode was abandoned
    recovered += target.control != Control::kHuman;
    corrections += target.control == Control::kHuman;
    unreachable += target.control == Control::kHuman && target.error > kReachableError;
  }
  NUDGE_RETURN_IF_ERROR(SaveUses(sql, episode.id, progress.uses));
  std::optional<std::int64_t> settled;
  const bool next_pass = progress.exhausted && progress.another_pass;
  if (progress.exhausted && episode.ended && !next_pass) {
    NUDGE_ASSIGN_OR_RETURN(const std::int64_t revision, RaiseRevision(sql, task));
    if (!episode.abandoned) settled = revision;
    NUDGE_RETURN_IF_ERROR(CountUnreadTicks(sql, episode.id, episode.length));
  } else if (progress.takeover_ended && episode.pass == 0) {
    NUDGE_RETURN_IF_ERROR(RaiseRevision(sql, task).status());
  }
  return sql.Run(
      "UPDATE episodes SET pass = pass + ?, cut_to = ?, examined = ?, targets = targets + ?,"
      " unreachable = unreachable + ?, recovered = recovered + ?, settled = ? WHERE id = ?",
      {next_pass, next_pass ? 0 : progress.cut_to,
       progress.exhausted && !next_pass ? episode.length : 0, corrections, unreachable, recovered,
       settled, episode.id});
}

absl::Status InvertAgain(Connection& sql, TaskId task) {
#define NUDGE_MARKED "(SELECT id FROM episodes WHERE task = ? AND invert_again)"
  NUDGE_RETURN_IF_ERROR(sql.Run("DELETE FROM targets WHERE episode IN " NUDGE_MARKED, {task}));
  NUDGE_RETURN_IF_ERROR(sql.Run("DELETE FROM tick_uses WHERE episode IN " NUDGE_MARKED, {task}));
  return sql.Run(
      "UPDATE episodes SET invert_again = 0, pass = 0, cut_to = 0, examined = 0, targets = 0,"
      " unreachable = 0, recovered = 0, settled = NULL WHERE task = ? AND invert_again",
      {task});
}

absl::StatusOr<std::optional<WaitingEpisode>> OldestWaiting(Connection& sql, TaskId task) {
  std::optional<WaitingEpisode> oldest;
  NUDGE_RETURN_IF_ERROR(sql.ForEach(
      "SELECT number, unixepoch() - max(heard, started) FROM sessions, ("
      "  SELECT * FROM (SELECT number, heard FROM episodes INDEXED BY uncut_episodes"
      "   WHERE task = ?1 AND waiting > 0 AND closed = 1 AND pass = 0 AND human_ticks > 0 LIMIT 1)"
      "  UNION ALL SELECT number, heard FROM episodes INDEXED BY uncut_episodes"
      "   WHERE task = ?1 AND waiting > 0 AND closed = 0"
      "  UNION ALL SELECT * FROM (SELECT number, heard FROM episodes"
      "   INDEXED BY episodes_by_settling WHERE task = ?1 AND human_ticks > 0"
      "   AND settled > (SELECT learned_revision FROM tasks WHERE id = ?1) LIMIT 1))"
      " WHERE task = ?1 AND stopped IS NULL ORDER BY number LIMIT 1",
      {task}, [&](Row& row) { oldest = {row.Integer(), row.Integer()}; }));
  return oldest;
}

absl::StatusOr<std::vector<std::pair<EpisodeId, NoiseTarget>>> NewestHeldOut(Connection& sql,
                                                                             TaskId task,
                                                                             int count) {
  NUDGE_ASSIGN_OR_RETURN(const Shapes shapes, ReadShapes(sql, task));
  NUDGE_ASSIGN_OR_RETURN(
      auto newest,
      sql.List(
          "SELECT episode, " NUDGE_TARGET_COLUMNS
          ", t.id, number FROM episodes AS e CROSS JOIN targets AS t"
          " ON episode = e.id WHERE +task = ? AND NOT discarded AND e.targets > 0 AND tick % ? = ?"
          " AND control = ? AND rows > 1 ORDER BY e.id DESC LIMIT ?",
          {task, kHeldOutEvery, kHeldOutPhase, Control::kHuman, count},
          [](Row& row) { return std::pair{row.Integer(), ReadTarget(row)}; }));
  std::erase_if(newest, [&](const auto& held) { return !IsSound(sql, task, held.second, shapes); });
  return newest;
}

absl::StatusOr<DataCursor> ReadNewData(Connection& sql, TaskId task, DataCursor cursor,
                                       std::int64_t most_corrections,
                                       const std::function<void(const NoiseTarget&)>& correction,
                                       const std::function<void(const Episode&)>& episode) {
  NUDGE_ASSIGN_OR_RETURN(const Shapes shapes, ReadShapes(sql, task));
  NUDGE_ASSIGN_OR_RETURN(const auto targets,
                         NewTargets(sql, task, cursor.target, most_corrections));
  for (const std::int64_t id : std::views::reverse(targets)) {
    NUDGE_RETURN_IF_ERROR(sql.ForEach("SELECT " NUDGE_TARGETS " WHERE t.id = ? AND control = ?",
                                      {id, Control::kHuman}, [&](Row& row) {
                                        const NoiseTarget target = ReadTarget(row);
                                        if (IsSound(sql, task, target, shapes)) correction(target);
                                      }));
  }
  NUDGE_ASSIGN_OR_RETURN(
      const auto settled,
      sql.List("SELECT id FROM (SELECT id, settled,"
               "  sum(ticks) OVER (ORDER BY settled DESC) - ticks AS newer"
               "  FROM episodes WHERE task = ? AND settled > ? AND NOT discarded)"
               " WHERE newer < ? ORDER BY settled",
               {task, cursor.revision, kMaxEpisodeTicksRead},
               [](Row& row) { return row.Integer(); }));
  for (const EpisodeId id : settled) {
    NUDGE_ASSIGN_OR_RETURN(const Episode stored, ReadEpisode(sql, task, id, shapes));
    episode(stored);
  }
  return sql.One(
      "SELECT (SELECT max(id) FROM targets), revision, last_label FROM tasks WHERE id = ?", {task},
      [](Row& row) { return DataCursor{row.Integer(), row.Integer(), row.Integer()}; });
}

absl::StatusOr<bool> RelabelledSince(Connection& sql, TaskId task, DataCursor cursor) {
  return sql.One(
      "SELECT count(*) FROM labels AS l CROSS JOIN episodes AS e ON e.id = l.episode"
      " WHERE l.id > ? AND task = ? AND (settled <= ?"
      "  OR EXISTS (SELECT 1 FROM targets WHERE episode = e.id AND id <= ?))",
      {cursor.label, task, cursor.revision, cursor.target},
      [](Row& row) { return row.Integer() > 0; });
}

}  // namespace nudge::storage
