#include "storage/export.h"

#include "domain/recording.h"
#include "domain/validation.h"
#include "storage/images.h"

namespace nudge::storage {
namespace {

// Empty if there is none.
absl::StatusOr<std::string> EpisodeAfter(Connection& sql, TaskId task, EpisodeId episode) {
  std::string uid;
  NUDGE_RETURN_IF_ERROR(
      sql.ForEach("SELECT uid FROM episodes WHERE task = ? AND NOT discarded"
                  " AND number > coalesce((SELECT number FROM episodes WHERE id = ?), 0) ORDER BY "
                  "number LIMIT 1",
                  {task, episode}, [&](Row& row) { uid = row.Bytes(); }));
  return uid;
}

}  // namespace

absl::StatusOr<Page> ReadPage(Connection& sql, TaskId task, const PageRequest& request,
                              std::size_t bytes) {
  const std::int64_t ticks_at_once = request.images ? 128 : 1024;
  Page page = {.next_episode = request.episode, .next_tick = request.first_tick};
  if (request.episode.empty()) {
    NUDGE_ASSIGN_OR_RETURN(page.next_episode, EpisodeAfter(sql, task, 0));
  }
  for (std::size_t filled = 0; !page.next_episode.empty() && filled < bytes;) {
    NUDGE_ASSIGN_OR_RETURN(const EpisodeId episode, FindEpisodeId(sql, task, page.next_episode));
    NUDGE_ASSIGN_OR_RETURN(const bool pictures, request.images ? HasPictures(sql, episode) : false);
    NUDGE_ASSIGN_OR_RETURN(auto ticks, ReadTicks(sql, episode, page.next_tick, ticks_at_once));
    for (Tick& tick : ticks) {
      if (filled >= bytes) return page;
      tick.episode = page.next_episode;
      page.next_tick = tick.index + 1;
      if (pictures) {
        NUDGE_ASSIGN_OR_RETURN(tick.observation.images, ReadImages(sql, episode, tick.index));
        NUDGE_ASSIGN_OR_RETURN(tick.previews, ReadImages(sql, episode, tick.index, true));
      }
      filled += SizeOf(page.records.emplace_back(std::move(tick)));
    }
    if (std::ssize(ticks) == ticks_at_once) continue;
    NUDGE_ASSIGN_OR_RETURN(page.records.emplace_back(), ReadEnd(sql, episode));
    filled += SizeOf(page.records.back());
    page.next_tick = 0;
    NUDGE_ASSIGN_OR_RETURN(page.next_episode,
                           request.whole_task ? EpisodeAfter(sql, task, episode) : std::string());
  }
  return page;
}

absl::StatusOr<std::vector<ContentIds>> ComputeContentIds(Connection& sql, const Task& task) {
  NUDGE_ASSIGN_OR_RETURN(
      auto computed,
      sql.List("SELECT id, ticks + (outcome != 0) FROM episodes INDEXED BY unidentified_episodes"
               " WHERE task = ? AND identified != ticks + (outcome != 0) LIMIT ?",
               {task.id, kEpisodesIdentifiedAtOnce},
               [](Row& row) { return ContentIds{row.Integer(), row.Integer()}; }));
  for (ContentIds& content : computed) {
    NUDGE_ASSIGN_OR_RETURN(auto ticks, ReadTicks(sql, content.episode, 0, kMaxEpisodeTicks));
    NUDGE_ASSIGN_OR_RETURN(const EpisodeEnd end, ReadEnd(sql, content.episode));
    content.whole = std::ssize(ticks) == end.length && end.outcome != Outcome::kOpen;
    for (const Recording& part : SplitAtGaps(std::move(ticks), end)) {
      std::string id = ContentId(task.name, part.ticks);
      if (id != end.episode) content.ids.push_back(std::move(id));
    }
  }
  return computed;
}

absl::Status SaveContentIds(Connection& sql, const std::vector<ContentIds>& computed) {
  for (const auto& [episode, state, ids, whole] : computed) {
    NUDGE_RETURN_IF_ERROR(
        sql.Run("UPDATE episodes SET identified = ? WHERE id = ?", {state, episode}));
    for (const std::string& id : ids) {
      NUDGE_RETURN_IF_ERROR(
          sql.Run("INSERT OR REPLACE INTO content_ids SELECT ?, id, ? FROM episodes WHERE id = ?",
                  {id, whole, episode}));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Record>> WithoutOwnEpisodes(Connection& sql, TaskId task,
                                                       std::vector<Record> records) {
  std::vector<Record> kept;
  std::string imported;
  std::optional<std::string> own;  // its stored id if it is whole there, and empty if it is a part
  for (Record& record : records) {
    if (EpisodeOf(record) != imported) {
      imported = EpisodeOf(record);
      own.reset();
      NUDGE_RETURN_IF_ERROR(sql.ForEach(
          "SELECT iif(whole, uid, '') FROM content_ids CROSS JOIN episodes ON id = episode"
          " WHERE content = ?1 AND task = ?2 AND NOT EXISTS (SELECT 1 FROM episodes WHERE uid = ?1)"
          " ORDER BY discarded, id LIMIT 1",
          {imported, task}, [&](Row& row) { own = row.Bytes(); }));
    }
    EpisodeEnd* end = std::get_if<EpisodeEnd>(&record);
    if (own && (end == nullptr || own->empty())) continue;
    if (own) end->episode = *own;
    kept.push_back(std::move(record));
  }
  return kept;
}

}  // namespace nudge::storage
