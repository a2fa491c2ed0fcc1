#include "storage/episodes.h"

#include "storage/soundness.h"

namespace nudge::storage {
namespace {

Tick ReadTick(Row& row) {
  Tick tick = {.index = row.Integer(),
               .capture_ns = row.Integer(),
               .control = static_cast<Control>(row.Integer()),
               .observation = {.state = row.Floats()},
               .action = row.Floats(),
               .reward = row.Real(),
               .dropped_before = row.Integer(),
               .unusable = row.Integer() != 0};
  if (const auto observed = row.MaybeInteger()) {
    tick.replan = {*observed, row.Floats(), row.Floats(), row.Floats(), row.Bytes()};
    if (tick.replan->noise.empty()) tick.replan->noise = tick.replan->draw;
  }
  return tick;
}

#define NUDGE_EPISODE_SUMMARIES                                                                 \
  "SELECT uid, robot, verdict, coalesce(v.number, -1), ticks, human_ticks, discarded, e.number" \
  " FROM episodes AS e LEFT JOIN versions AS v ON v.task = ?1 AND checksum = version"

EpisodeSummary ReadSummary(Row& row) {
  return {row.Bytes(),        row.Bytes(),   OutcomeName(Outcome(row.Integer())),
          row.Integer(),      row.Integer(), row.Integer(),
          row.Integer() != 0, row.Integer()};
}

// Validates one episode's rows, and reports those that are damaged.
struct Inspector {
  static absl::StatusOr<Inspector> Of(Connection& sql, EpisodeId episode) {
    NUDGE_ASSIGN_OR_RETURN(
        Inspector inspector,
        sql.One("SELECT task, number FROM episodes WHERE id = ?", {episode},
                [&](Row& row) { return Inspector{&sql, row.Integer(), row.Integer()}; }));
    NUDGE_ASSIGN_OR_RETURN(inspector.shapes, ReadShapes(sql, inspector.task));
    return inspector;
  }

  bool Passes(const absl::Status& status, const char* part, std::int64_t tick) const {
    if (!status.ok()) {
      sql->health().NoteDamage(
          task, absl::StrCat("episode ", number, ", ", part, " ", tick, ": ", status.message()));
    }
    return status.ok();
  }

  Connection* sql;
  TaskId task;
  std::int64_t number;
  Shapes shapes;
};

}  // namespace

absl::StatusOr<std::vector<Tick>> ReadTicks(Connection& sql, EpisodeId episode, std::int64_t first,
                                            std::int64_t count) {
  NUDGE_ASSIGN_OR_RETURN(const Inspector inspector, Inspector::Of(sql, episode));
  std::vector<Tick> ticks;
  for (bool short_of_count = true; short_of_count;) {
    short_of_count = false;
    const absl::Status read = sql.ForEach(
        "SELECT tick, capture_ns, control, state, action, reward, dropped_before,"
        " unusable_ticks.tick IS NOT NULL, observation_tick, features, draw, noise, version"
        " FROM ticks LEFT JOIN replans USING (episode, tick)"
        " LEFT JOIN unusable_ticks USING (episode, tick)"
        " WHERE episode = ? AND tick >= ? ORDER BY tick LIMIT ?",
        {episode, first, count - std::ssize(ticks)}, [&](Row& row) {
          Tick tick = ReadTick(row);
          first = tick.index + 1;
          if (inspector.Passes(CheckStored(tick, inspector.shapes), "tick", tick.index)) {
            ticks.push_back(std::move(tick));
          } else {
            short_of_count = true;
          }
        });
    if (absl::IsDataLoss(read) && !inspector.Passes(read, "from tick", first)) break;
    NUDGE_RETURN_IF_ERROR(read);
  }
  return ticks;
}

absl::StatusOr<EpisodeEnd> ReadEnd(Connection& sql, EpisodeId episode) {
  NUDGE_ASSIGN_OR_RETURN(const Inspector inspector, Inspector::Of(sql, episode));
  return sql.One(
      "SELECT uid, length, verdict, last_features, discarded,"
      " reward IS NOT NULL AND verdict = outcome, reward FROM episodes WHERE id = ?",
      {episode}, [&](Row& row) {
        EpisodeEnd end = {.episode = row.Bytes(),
                          .length = row.Integer(),
                          .outcome = static_cast<Outcome>(row.Integer()),
                          .features = row.Floats(),
                          .discard = row.Integer() != 0};
        if (row.Integer() != 0) end.reward = row.Real();
        if (!inspector.Passes(CheckStored(end, inspector.shapes), "end at tick", end.length)) {
          end.features.clear();
          end.reward.reset();
        }
        return end;
      });
}

absl::StatusOr<std::vector<EpisodeSummary>> ListEpisodes(Connection& sql, TaskId task,
                                                         const std::string& prefix) {
  if (prefix.empty()) return ListEpisodesByNumber(sql, task, 1, INT64_MAX);
  // 'g' sorts after every digit of an id.
  return sql.List(NUDGE_EPISODE_SUMMARIES
                  " WHERE +e.task = ?1 AND uid >= ?2 AND uid < ?2 || 'g' ORDER BY +id",
                  {task, prefix}, ReadSummary);
}

absl::StatusOr<std::vector<EpisodeSummary>> ListEpisodesByNumber(Connection& sql, TaskId task,
                                                                 std::int64_t first,
                                                                 std::int64_t last) {
  return sql.List(NUDGE_EPISODE_SUMMARIES
                  " WHERE e.task = ?1 AND e.number BETWEEN ?2 AND ?3 ORDER BY e.number",
                  {task, first, last}, ReadSummary);
}

absl::StatusOr<EpisodeId> FindEpisodeId(Connection& sql, TaskId task, const std::string& uid) {
  return sql.One(
      "SELECT id FROM episodes WHERE uid = ? AND task = ?", {uid, task},
      [](Row& row) { return row.Integer(); },
      absl::NotFoundError("the task has no episode " + uid));
}

absl::Status AddLabel(Connection& sql, TaskId task, const std::string& uid, const Label& label) {
  NUDGE_RETURN_IF_ERROR(
      sql.Run("INSERT INTO labels (episode, outcome, discarded)"
              " SELECT id, ?1, ?2 FROM episodes WHERE uid = ? AND task = ?"
              " AND (?1 != verdict OR ?2 != discarded)",
              {label.outcome, label.discarded, uid, task}));
  return sql.changes() > 0 ? RaiseRevision(sql, task).status() : absl::OkStatus();
}

absl::StatusOr<std::vector<RunningEpisode>> ListRunning(Connection& sql) {
  return sql.List(
      "SELECT id, task, robot, length, unixepoch() - heard FROM episodes"
      " INDEXED BY running_episodes WHERE outcome = 0 AND abandoned = 0",
      {}, [](Row& row) {
        return RunningEpisode{row.Integer(), row.Integer(), row.Bytes(), row.Integer(),
                              row.Integer()};
      });
}

absl::StatusOr<RobotActivity> ReadActivity(Connection& sql, EpisodeId episode) {
  return sql.One(
      "SELECT robot, (SELECT control FROM ticks WHERE episode = e.id ORDER BY tick DESC LIMIT 1),"
      " (SELECT number FROM versions AS v WHERE v.task = e.task AND checksum = version), ticks,"
      " length - ticks, unixepoch() - heard, abandoned FROM episodes AS e WHERE id = ?",
      {episode}, [](Row& row) {
        return RobotActivity{row.Bytes(),
                             static_cast<Control>(row.Integer()),
                             row.MaybeInteger().value_or(-1),
                             row.Integer(),
                             row.Integer(),
                             row.Integer(),
                             row.Integer() != 0};
      });
}

absl::Status Abandon(Connection& sql, const RunningEpisode& episode) {
  return sql.Run(
      "UPDATE episodes SET abandoned = 1, examined = 0"
      " WHERE id = ? AND task = ? AND length = ? AND outcome = 0 AND abandoned = 0",
      {episode.id, episode.task, episode.length});
}

absl::Status CountEpisodes(Connection& sql, TaskId task, SessionStatus& status) {
  return sql.ForEach(
      "SELECT episodes, ticks, human_ticks, length - ticks, targets, unreachable, recovered,"
      " bytes + ticks * (4 * (shapes_state + shapes_action) + 32)"
      "  + (targets + recovered) * 4 * (shapes_features + shapes_noise)"
      " FROM tasks LEFT JOIN totals ON task = id WHERE id = ?",
      {task}, [&](Row& row) {
        for (std::int64_t* count :
             {&status.episodes, &status.ticks, &status.human_ticks, &status.missing_ticks,
              &status.targets, &status.unreachable, &status.recovered, &status.disk_bytes}) {
          *count = row.Integer();
        }
      });
}

}  // namespace nudge::storage
