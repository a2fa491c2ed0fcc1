#include "storage/tick_uses.h"

namespace nudge::storage {
namespace {

// The two rows of use_totals that stand for no TickUse.
constexpr int kDiscarded = -1;
constexpr int kLost = -2;

}  // namespace

absl::Status SaveUses(Connection& sql, EpisodeId episode, const TickUses& uses) {
  for (const auto& [tick, use] : uses) {
    // In two steps, because a REPLACE would not run the trigger that keeps the totals.
    NUDGE_RETURN_IF_ERROR(
        sql.Run("DELETE FROM tick_uses WHERE episode = ? AND tick = ?", {episode, tick}));
    NUDGE_RETURN_IF_ERROR(
        sql.Run("INSERT INTO tick_uses VALUES (?1, ?2, coalesce(?3,"
                " (SELECT use FROM tick_uses WHERE episode = ?1 AND tick = ?2 - 1), ?4))",
                {episode, tick, use, TickUse::kTaught}));
    if (use != TickUse::kPolicyFailed) continue;
    NUDGE_RETURN_IF_ERROR(sql.Run("UPDATE episodes SET invert_again = 1 WHERE id = ?", {episode}));
  }
  return absl::OkStatus();
}

absl::Status CountUnreadTicks(Connection& sql, EpisodeId episode, std::int64_t length) {
  return sql.Run(
      "INSERT INTO tick_uses SELECT episode, tick, ? FROM ticks LEFT JOIN tick_uses"
      " USING (episode, tick) WHERE episode = ? AND tick < ? AND control = ? AND use IS NULL",
      {TickUse::kUnusable, episode, length, Control::kHuman});
}

absl::StatusOr<std::map<std::int64_t, TickUse>> ReadUses(Connection& sql, EpisodeId episode) {
  std::map<std::int64_t, TickUse> uses;
  NUDGE_RETURN_IF_ERROR(
      sql.ForEach("SELECT tick, use FROM tick_uses WHERE episode = ?", {episode}, [&](Row& row) {
        const std::int64_t tick = row.Integer();
        uses[tick] = static_cast<TickUse>(row.Integer());
      }));
  return uses;
}

absl::StatusOr<PedalCounts> CountUses(Connection& sql, TaskId task, std::int64_t human_ticks) {
  std::map<std::int64_t, std::int64_t> totals;
  std::int64_t waiting = human_ticks;
  NUDGE_RETURN_IF_ERROR(
      sql.ForEach("SELECT use, ticks FROM use_totals WHERE task = ?", {task}, [&](Row& row) {
        const std::int64_t use = row.Integer();
        totals[use] = row.Integer();
        waiting -= totals[use];
      }));
  const auto of = [&](TickUse use) { return totals[static_cast<int>(use)]; };
  return PedalCounts{.taught = of(TickUse::kTaught) + of(TickUse::kResampled),
                     .idle = of(TickUse::kIdle),
                     .unreachable = of(TickUse::kUnreachable),
                     .unusable = of(TickUse::kUnusable) + of(TickUse::kPolicyFailed),
                     .wrong_rate = of(TickUse::kWrongRate),
                     .discarded = totals[kDiscarded],
                     .lost = totals[kLost],
                     .waiting = waiting};
}

absl::StatusOr<std::vector<TroubledTicks>> ListTroubledTicks(Connection& sql, TaskId task,
                                                             int newest) {
  return sql.List(
      "SELECT number, human_ticks, use, count(*) FROM ("
      "  SELECT id FROM (SELECT id FROM episodes WHERE task = ?1 ORDER BY number DESC LIMIT ?2)"
      "  UNION SELECT id FROM episodes WHERE task = ?1 AND invert_again)"
      " CROSS JOIN episodes USING (id) CROSS JOIN tick_uses INDEXED BY troubled_ticks"
      " ON episode = id WHERE use >= 3 AND NOT discarded"
      " GROUP BY number, use ORDER BY number DESC, use DESC",
      {task, newest}, [](Row& row) {
        return TroubledTicks{row.Integer(), row.Integer(), static_cast<TickUse>(row.Integer()),
                             row.Integer()};
      });
}

}  // namespace nudge::storage
