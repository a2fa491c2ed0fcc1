#include "storage/fork.h"

namespace nudge::storage {

// A task's `deleted` is 2 while it is being forked.
absl::StatusOr<TaskId> BeginFork(Connection& sql, Task task) {
  task.name = "\n";
  NUDGE_ASSIGN_OR_RETURN(const TaskId id, AddTask(sql, task));
  NUDGE_RETURN_IF_ERROR(
      sql.Run("UPDATE tasks SET deleted = 2, name = char(10) || id WHERE id = ?", {id}));
  return id;
}

absl::StatusOr<std::int64_t> CopyNextEpisode(Connection& sql, TaskId from, TaskId to,
                                             std::int64_t after) {
  EpisodeId source = 0;
  std::int64_t number = 0;
  NUDGE_RETURN_IF_ERROR(sql.ForEach(
      "SELECT id, number FROM episodes WHERE task = ? AND number > ? ORDER BY number LIMIT 1",
      {from, after}, [&](Row& row) {
        source = row.Integer();
        number = row.Integer();
      }));
  if (source == 0) return 0;
  NUDGE_ASSIGN_OR_RETURN(
      const EpisodeId copy,
      sql.Integer("INSERT INTO episodes (uid, task, robot, arrived, heard, images_of)"
                  " SELECT lower(hex(randomblob(16))), ?, robot, arrived, unixepoch(),"
                  "  (SELECT episode FROM images WHERE episode = coalesce(e.images_of, e.id))"
                  " FROM episodes AS e WHERE id = ? RETURNING id",
                  {to, source}));
  for (const char* step :
       {"INSERT INTO ticks SELECT ?2, tick, capture_ns, control, reward, dropped_before, state,"
        " action FROM ticks WHERE episode = ?1",
        "INSERT INTO unusable_ticks SELECT ?2, tick FROM unusable_ticks WHERE episode = ?1",
        // The triggers that keep the totals watch updates.
        "UPDATE episodes SET (outcome, reward, length, ticks, human_ticks, last_human,"
        " lost_human_ticks) = (SELECT iif(outcome = 0, 4, outcome), reward, length, ticks,"
        " human_ticks, last_human, lost_human_ticks FROM episodes WHERE id = ?1) WHERE id = ?2",
        "INSERT INTO labels (episode, made, outcome, discarded)"
        " SELECT ?2, made, outcome, discarded FROM labels WHERE episode = ?1 ORDER BY id"}) {
    NUDGE_RETURN_IF_ERROR(sql.Run(step, {source, copy}));
  }
  return number;
}

absl::Status FinishFork(Connection& sql, const Task& task) {
  return sql.Run("UPDATE tasks SET deleted = 0, name = ? WHERE id = ?", {task.name, task.id});
}

absl::Status AbandonForks(Connection& sql) {
  return sql.Run("UPDATE tasks SET deleted = 1 WHERE deleted = 2");
}

}  // namespace nudge::storage
