#include "storage/episode_index.h"

#include <algorithm>

#define NUDGE_ENTRIES                                                                    \
  "SELECT id, arrived, coalesce((SELECT number FROM versions AS v WHERE v.task = e.task" \
  " AND checksum = version), -1), ticks, human_ticks, outcome = 0,"                      \
  " verdict NOT IN (0, 4) AND NOT discarded, succeeded FROM episodes AS e"

namespace nudge::storage {

absl::Status EpisodeIndex::Update(Connection& sql) {
  SessionStatus totals;
  NUDGE_RETURN_IF_ERROR(CountEpisodes(sql, task_, totals));
  NUDGE_ASSIGN_OR_RETURN(const std::int64_t last_label,
                         sql.Integer("SELECT last_label FROM tasks WHERE id = ?", {task_}));
  if (!entries_.empty()) NUDGE_RETURN_IF_ERROR(ReadChanges(sql, totals.episodes));
  if (!entries_.empty() && last_label != last_label_) {
    NUDGE_RETURN_IF_ERROR(sql.ForEach(
        NUDGE_ENTRIES " WHERE +task = ? AND id IN (SELECT episode FROM labels WHERE id > ?)",
        {task_, last_label_}, std::bind_front(&EpisodeIndex::Put, this)));
  }
  // The totals differ on the first update, and when late ticks have filled a gap in an ended
  // episode.
  if (std::ssize(entries_) != totals.episodes || ticks_ != totals.ticks) {
    NUDGE_RETURN_IF_ERROR(ReadAll(sql));
  }
  last_label_ = last_label;
  return absl::OkStatus();
}

absl::Status EpisodeIndex::ReadAll(Connection& sql) {
  const absl::Status read = sql.ForEach(NUDGE_ENTRIES " WHERE task = ? ORDER BY id", {task_},
                                        std::bind_front(&EpisodeIndex::Put, this));
  return At("cannot read the task's episodes", read);
}

absl::Status EpisodeIndex::ReadChanges(Connection& sql, std::int64_t episodes) {
  const auto put = std::bind_front(&EpisodeIndex::Put, this);
  for (const EpisodeId id : std::vector(open_.begin(), open_.end())) {
    NUDGE_RETURN_IF_ERROR(sql.ForEach(NUDGE_ENTRIES " WHERE id = ?", {id}, put));
  }
  // The limit keeps an idle task from scanning other tasks' newer episodes.
  return sql.ForEach(NUDGE_ENTRIES " WHERE +task = ? AND id > ? ORDER BY id LIMIT ?",
                     {task_, entries_.back().id, episodes - std::ssize(entries_)}, put);
}

void EpisodeIndex::Put(Row& row) {
  const auto small = [&] { return static_cast<int>(row.Integer()); };
  const IndexedEpisode entry = {row.Integer(), row.Integer(), small(),      small(),
                                small(),       small() != 0,  small() != 0, small() != 0};
  auto place = std::ranges::lower_bound(entries_, entry.id, {}, &IndexedEpisode::id);
  if (place == entries_.end() || place->id != entry.id)
    place = entries_.insert(place, IndexedEpisode{});
  if (*place != entry && (place->counts || entry.counts)) ++edition_;
  ticks_ += entry.ticks - place->ticks;
  *place = entry;
  if (entry.open) {
    open_.insert(entry.id);
  } else {
    open_.erase(entry.id);
  }
}

}  // namespace nudge::storage
