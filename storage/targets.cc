#include "storage/targets.h"

namespace nudge::storage {
namespace {

#define NUDGE_TARGET_COLUMNS "tick, control, rows, features, noise, error, calls"

NoiseTarget ReadTarget(Row& row) {
  return {row.Integer(),
          static_cast<Control>(row.Integer()),
          static_cast<int>(row.Integer()),
          row.Floats(),
          row.Floats(),
          row.Real(),
          static_cast<int>(row.Integer())};
}

absl::StatusOr<Episode> ReadEpisode(Connection& sql, EpisodeId id) {
  Episode episode;
  NUDGE_ASSIGN_OR_RETURN(episode.end, ReadEnd(sql, id));
  NUDGE_ASSIGN_OR_RETURN(episode.ticks, ReadTicks(sql, id, 0, episode.end.length));
  NUDGE_ASSIGN_OR_RETURN(episode.targets, sql.List("SELECT " NUDGE_TARGET_COLUMNS
                                                   " FROM targets WHERE episode = ? ORDER BY tick",
                                                   {id}, ReadTarget));
  return episode;
}

}  // namespace

absl::StatusOr<std::vector<UncutEpisode>> ListUncut(Connection& sql, TaskId task) {
  // Episodes that are still running go first: someone is waiting at the pedal. Finer passes go
  // last.
  return sql.List(
      "SELECT id, cut_to, length, outcome != 0, pass, human_ticks FROM episodes WHERE task = ?"
      " AND settled IS NULL AND (outcome != 0 OR (cut_to <= last_human AND examined < length))"
      " ORDER BY outcome != 0, pass, id",
      {task}, [](Row& row) {
        return UncutEpisode{row.Integer(),      row.Integer(), row.Integer(),
                            row.Integer() != 0, row.Integer(), row.Integer()};
      });
}

absl::Status SaveProgress(Connection& sql, TaskId task, const CutProgress& progress) {
  const UncutEpisode& episode = progress.episode;
  std::int64_t corrections = 0;
  std::int64_t unreachable = 0;
  for (const NoiseTarget& target : progress.targets) {
    NUDGE_RETURN_IF_ERROR(sql.Run("INSERT INTO targets (episode, " NUDGE_TARGET_COLUMNS
                                  ") VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                                  {episode.id, target.tick, target.control, target.rows,
                                   target.features, target.noise, target.error, target.calls}));
    corrections += target.control == Control::kHuman;
    unreachable += target.control == Control::kHuman && target.error > kReachableError;
  }
  std::optional<std::int64_t> settled;
  const bool next_pass = progress.exhausted && progress.another_pass;
  if (progress.exhausted && episode.ended && !next_pass) {
    NUDGE_ASSIGN_OR_RETURN(settled, RaiseRevision(sql, task));
  } else if (progress.takeover_ended && episode.pass == 0) {
    NUDGE_RETURN_IF_ERROR(RaiseRevision(sql, task).status());
  }
  return sql.Run(
      "UPDATE episodes SET pass = pass + ?, cut_to = ?, examined = ?, targets = targets + ?,"
      " unreachable = unreachable + ?, recovered = recovered + ?, settled = ? WHERE id = ?",
      {next_pass, next_pass ? 0 : episode.cut_to, progress.exhausted ? episode.length : 0,
       corrections, unreachable, std::ssize(progress.targets) - corrections, settled, episode.id});
}

absl::StatusOr<std::vector<std::pair<EpisodeId, NoiseTarget>>> NewestHeldOut(Connection& sql,
                                                                             TaskId task,
                                                                             int count) {
  return sql.List(
      "SELECT episode, " NUDGE_TARGET_COLUMNS
      " FROM labelled_episodes AS e CROSS JOIN targets"
      " ON episode = e.id WHERE +task = ? AND NOT discarded AND e.targets > 0 AND tick % ? = ?"
      " AND control = ? AND rows > 1 ORDER BY e.id DESC LIMIT ?",
      {task, kHeldOutEvery, kHeldOutPhase, Control::kHuman, count},
      [](Row& row) { return std::pair{row.Integer(), ReadTarget(row)}; });
}

absl::StatusOr<DataCursor> ReadNewData(Connection& sql, TaskId task, DataCursor cursor,
                                       const std::function<void(const NoiseTarget&)>& correction,
                                       const std::function<void(const Episode&)>& episode) {
  NUDGE_RETURN_IF_ERROR(sql.ForEach(
      "SELECT " NUDGE_TARGET_COLUMNS
      " FROM targets AS t CROSS JOIN labelled_episodes AS e"
      " ON e.id = t.episode WHERE t.id > ? AND control = ? AND task = ? AND NOT discarded"
      " ORDER BY t.id",
      {cursor.target, Control::kHuman, task}, [&](Row& row) { correction(ReadTarget(row)); }));
  NUDGE_ASSIGN_OR_RETURN(const auto settled,
                         sql.List("SELECT id FROM labelled_episodes WHERE task = ? AND settled > ?"
                                  " AND NOT discarded ORDER BY settled",
                                  {task, cursor.revision}, [](Row& row) { return row.Integer(); }));
  for (const EpisodeId id : settled) {
    NUDGE_ASSIGN_OR_RETURN(const Episode stored, ReadEpisode(sql, id));
    episode(stored);
  }
  return sql.One(
      "SELECT (SELECT max(id) FROM targets), revision, (SELECT max(id) FROM labels) FROM tasks"
      " WHERE id = ?",
      {task}, [](Row& row) { return DataCursor{row.Integer(), row.Integer(), row.Integer()}; });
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
