#include "storage/removal.h"

#include <array>

namespace nudge::storage {
namespace {

// An episode whose pictures a fork still reads keeps them and its row, with a `settled` of -1.
#define NUDGE_SHARED "EXISTS (SELECT 1 FROM episodes AS fork WHERE fork.images_of = e.id)"
#define NUDGE_FIRST_EPISODE                                                         \
  "coalesce((SELECT id FROM episodes WHERE task = ?1 AND settled IS NULL LIMIT 1)," \
  " (SELECT id FROM episodes WHERE task = ?1 AND settled >= 0 LIMIT 1))"
#define NUDGE_FIRST_UNLESS_SHARED \
  "(SELECT id FROM episodes AS e WHERE id = " NUDGE_FIRST_EPISODE " AND NOT " NUDGE_SHARED ")"

// A step runs the first of these that finds something to change.
constexpr std::array kPurges = {
    "DELETE FROM images WHERE rowid IN (SELECT rowid FROM images"
    " WHERE episode = " NUDGE_FIRST_UNLESS_SHARED " LIMIT 16)",
    "DELETE FROM replans WHERE rowid IN (SELECT rowid FROM replans"
    " WHERE episode = " NUDGE_FIRST_EPISODE " LIMIT 256)",
    "DELETE FROM targets WHERE id IN (SELECT id FROM targets"
    " WHERE episode = " NUDGE_FIRST_EPISODE " LIMIT 256)",
    "DELETE FROM tick_uses WHERE (episode, tick) IN (SELECT episode, tick FROM tick_uses"
    " WHERE episode = " NUDGE_FIRST_EPISODE " LIMIT 512)",
    "DELETE FROM ticks WHERE (episode, tick) IN (SELECT episode, tick FROM ticks"
    " WHERE episode = " NUDGE_FIRST_EPISODE " LIMIT 1024)",
    "DELETE FROM episodes WHERE id = " NUDGE_FIRST_UNLESS_SHARED,
    "UPDATE episodes SET settled = -1, uid = char(10) || id, session = NULL, outcome = 4"
    " WHERE id = " NUDGE_FIRST_EPISODE,
    "UPDATE episodes AS e SET settled = 0 WHERE task = ?1 AND settled = -1 AND NOT " NUDGE_SHARED,
    "DELETE FROM versions WHERE rowid IN (SELECT rowid FROM versions WHERE task = ?1 LIMIT 4)",
    "DELETE FROM sessions WHERE id IN (SELECT id FROM sessions WHERE task = ?1 LIMIT 1)",
    "DELETE FROM tasks WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM episodes WHERE task = ?1)"};

#define NUDGE_UNCLAIMED                                                    \
  " number NOT IN (SELECT pinned FROM tasks WHERE id = ?1 AND pinned >= 0" \
  "  UNION SELECT version FROM pulls WHERE task = ?1"                      \
  "  UNION SELECT version FROM evaluations WHERE task = ?1)"

std::int64_t First(Row& row) { return row.Integer(); }

}  // namespace

absl::Status MarkDeleted(Connection& sql, const Task& task) {
  NUDGE_ASSIGN_OR_RETURN(const TaskState state, ReadTaskState(sql, task.id));
  if (state.session) {
    return absl::FailedPreconditionError(absl::StrCat(
        "task '", task.name, "' has a running session; `nudge session stop` it first"));
  }
  // No name that a person can give has a line break.
  return sql.Run("UPDATE tasks SET deleted = 1, name = char(10) || id WHERE id = ?", {task.id});
}

absl::StatusOr<std::vector<TaskId>> ListDeleted(Connection& sql) {
  return sql.List("SELECT id FROM tasks WHERE deleted = 1 ORDER BY id DESC", {}, First);
}

absl::StatusOr<bool> PurgeSome(Connection& sql, TaskId task) {
  for (const char* purge : kPurges) {
    NUDGE_RETURN_IF_ERROR(sql.Run(purge, {task}));
    if (sql.changes() > 0) return true;
  }
  return false;
}

absl::StatusOr<std::vector<std::int64_t>> ListOldVersions(Connection& sql, TaskId task) {
  return sql.List(
      "SELECT number FROM (SELECT number, made, version IS NOT NULL AS has_fit,"
      "  sum(length(file)) OVER (ORDER BY number DESC) AS bytes FROM versions AS v"
      "  LEFT JOIN fits AS f ON f.task = v.task AND version = number"
      "  WHERE v.task = ?1 AND length(file) > 0)"
      " WHERE (has_fit AND bytes > ?4 OR made < unixepoch() - ?2 * 86400"
      "  AND number <= (SELECT max(number) FROM versions WHERE task = ?1) - ?3)"
      " AND" NUDGE_UNCLAIMED " ORDER BY number",
      {task, kKeptDays, kKeptNewest, kKeptVersionBytes}, First);
}

absl::Status PruneWeights(Connection& sql, TaskId task, std::int64_t version) {
  return sql.Run(
      "UPDATE versions SET file = x'' WHERE task = ?1 AND number = ?2 AND" NUDGE_UNCLAIMED,
      {task, version});
}

absl::StatusOr<std::vector<EpisodeId>> ListOldUnaidedEpisodes(Connection& sql, TaskId task) {
  return sql.List(
      "SELECT id FROM episodes AS e WHERE task = ?1 AND arrived < unixepoch() - ?2 * 86400"
      " AND id <= (SELECT id FROM episodes WHERE task = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?3)"
      " AND human_ticks = 0 AND (version IS NOT NULL OR settled IS NOT NULL)"
      " AND EXISTS (SELECT 1 FROM images WHERE episode = e.id) AND NOT " NUDGE_SHARED,
      {task, kKeptDays, kKeptNewest}, First);
}

absl::StatusOr<bool> PruneSomeImages(Connection& sql, TaskId task, EpisodeId episode) {
  NUDGE_RETURN_IF_ERROR(
      sql.Run("DELETE FROM images WHERE rowid IN (SELECT rowid FROM images WHERE episode ="
              " (SELECT id FROM episodes AS e WHERE id = ? AND task = ? AND human_ticks = 0"
              " AND NOT " NUDGE_SHARED ") LIMIT 16)",
              {episode, task}));
  return sql.changes() > 0;
}

}  // namespace nudge::storage
