#include "storage/episodes.h"

namespace nudge::storage {

absl::StatusOr<std::vector<Tick>> ReadTicks(Connection& sql, EpisodeId episode, std::int64_t first,
                                            std::int64_t count) {
  return sql.List(
      "SELECT tick, capture_ns, control, state, action, reward, dropped_before, observation_tick,"
      " features, draw, noise, version FROM ticks LEFT JOIN replans USING (episode, tick)"
      " WHERE episode = ? AND tick >= ? ORDER BY tick LIMIT ?",
      {episode, first, count}, [](Row& row) {
        Tick tick = {.index = row.Integer(),
                     .capture_ns = row.Integer(),
                     .control = static_cast<Control>(row.Integer()),
                     .observation = {.state = row.Floats()},
                     .action = row.Floats(),
                     .reward = row.Real(),
                     .dropped_before = row.Integer()};
        if (const auto observed = row.MaybeInteger()) {
          tick.replan = {*observed, row.Floats(), row.Floats(), row.Floats(), row.Bytes()};
          if (tick.replan->noise.empty()) tick.replan->noise = tick.replan->draw;
        }
        return tick;
      });
}

absl::StatusOr<std::vector<Image>> ReadImages(Connection& sql, EpisodeId episode,
                                              std::int64_t tick) {
  return sql.List("SELECT camera, jpeg FROM images WHERE episode = ? AND tick = ?", {episode, tick},
                  [](Row& row) { return Image{row.Bytes(), row.Bytes()}; });
}

absl::StatusOr<EpisodeEnd> ReadEnd(Connection& sql, EpisodeId episode) {
  return sql.One(
      "SELECT uid, length, verdict, last_features, discarded,"
      " reward IS NOT NULL AND verdict = outcome, reward FROM labelled_episodes WHERE id = ?",
      {episode}, [](Row& row) {
        EpisodeEnd end = {.episode = row.Bytes(),
                          .length = row.Integer(),
                          .outcome = static_cast<Outcome>(row.Integer()),
                          .features = row.Floats(),
                          .discard = row.Integer() != 0};
        if (row.Integer() != 0) end.reward = row.Real();
        return end;
      });
}

absl::StatusOr<std::vector<Record>> ReadPage(Connection& sql, TaskId task, const std::string& uid,
                                             std::int64_t first, bool images, std::size_t bytes) {
  constexpr std::int64_t kPageTicks = 1024;
  NUDGE_ASSIGN_OR_RETURN(const EpisodeId episode,
                         sql.One(
                             "SELECT id FROM episodes WHERE uid = ? AND task = ?", {uid, task},
                             [](Row& row) { return row.Integer(); },
                             absl::NotFoundError("the task has no episode " + uid)));
  NUDGE_ASSIGN_OR_RETURN(auto ticks, ReadTicks(sql, episode, first, kPageTicks));
  std::vector<Record> page;
  std::size_t filled = 0;
  for (Tick& tick : ticks) {
    if (filled >= bytes) return page;
    tick.episode = uid;
    if (images) {
      NUDGE_ASSIGN_OR_RETURN(tick.observation.images, ReadImages(sql, episode, tick.index));
    }
    filled += SizeOf(page.emplace_back(std::move(tick)));
  }
  if (std::ssize(ticks) < kPageTicks) {
    NUDGE_ASSIGN_OR_RETURN(page.emplace_back(), ReadEnd(sql, episode));
  }
  return page;
}

absl::StatusOr<std::vector<EpisodeSummary>> ListEpisodes(Connection& sql, TaskId task,
                                                         const std::string& prefix) {
  return sql.List(
      "SELECT uid, robot, verdict, coalesce(number, -1), ticks, human_ticks, discarded"
      " FROM labelled_episodes AS e LEFT JOIN versions AS v ON v.task = ?1 AND checksum = version"
      " WHERE e.task = ?1 AND substr(uid, 1, length(?2)) = ?2 ORDER BY id",
      {task, prefix}, [](Row& row) {
        return EpisodeSummary{row.Bytes(),       row.Bytes(),   OutcomeName(Outcome(row.Integer())),
                              row.Integer(),     row.Integer(), row.Integer(),
                              row.Integer() != 0};
      });
}

absl::Status AddLabel(Connection& sql, TaskId task, const std::string& uid, const Label& label) {
  NUDGE_RETURN_IF_ERROR(
      sql.Run("INSERT INTO labels (episode, outcome, discarded)"
              " SELECT id, ?, ? FROM episodes WHERE uid = ? AND task = ?",
              {label.outcome, label.discarded, uid, task}));
  return sql.changes() > 0 ? RaiseRevision(sql, task).status() : absl::OkStatus();
}

absl::Status CountEpisodes(Connection& sql, TaskId task, SessionStatus& status) {
  return sql.ForEach(
      "SELECT count(*), sum(ticks), sum(human_ticks), sum(length - ticks), sum(targets),"
      " sum(unreachable), sum(recovered) FROM episodes WHERE task = ?",
      {task}, [&](Row& row) {
        for (std::int64_t* count :
             {&status.episodes, &status.ticks, &status.human_ticks, &status.missing_ticks,
              &status.targets, &status.unreachable, &status.recovered}) {
          *count = row.Integer();
        }
      });
}

}  // namespace nudge::storage
