#include "server/pipeline/cutting.h"

#include <algorithm>

#include "server/pipeline/idle.h"
#include "server/pipeline/observations.h"
#include "server/pipeline/passes.h"
#include "server/pipeline/resampling.h"
#include "server/pipeline/windows.h"

namespace nudge {
namespace {

// Consecutive stored ticks whose treatment no later tick can change.
struct ExaminedTicks {
  std::vector<Tick> ticks;  // takeover ticks that are not trained on are set to kNeither
  std::vector<float> lengths;
  std::map<int, TickUse> untaught;  // those ticks, by their position
  int first = 0;                    // the ones before it were cut earlier, and are only context
  bool newest = false;              // no later tick is stored
};

absl::StatusOr<ExaminedTicks> Examine(storage::Connection& sql,
                                      const storage::UncutEpisode& episode, const Bundle& bundle,
                                      int most) {
  const IdleRule idle(bundle);
  const int reach = std::max({idle.reach(), kLengthReach, bundle.spec.first_row});
  const int longest_window = static_cast<int>(bundle.spec.horizon / kShortestTick);
  const int wanted = reach + most + longest_window + reach;
  ExaminedTicks examined;
  auto& [ticks, lengths, untaught, first, newest] = examined;
  NUDGE_ASSIGN_OR_RETURN(ticks,
                         storage::ReadTicks(sql, episode.id, episode.cut_to - reach, wanted));
  newest = std::ssize(ticks) < wanted;
  lengths = TickLengths(ticks, episode.ended && newest, bundle.spec.control_hz);

  for (int i = 0; i < std::ssize(ticks); ++i) {
    if (ticks[i].control == Control::kHuman) untaught[i] = TickUse::kIdle;
  }
  const int decided = idle.Apply(ticks, episode.ended && newest);
  ticks.resize(std::min<std::size_t>(decided, lengths.size()));
  for (int i = 0; i < std::ssize(ticks); ++i) {
    Tick& tick = ticks[i];
    first += tick.index < episode.cut_to;
    if (tick.unusable || lengths[i] == kWrongRate) {
      if (untaught.contains(i))
        untaught[i] = tick.unusable ? TickUse::kUnusable : TickUse::kWrongRate;
      tick.control = Control::kNeither;
    }
    if (tick.control == Control::kHuman) untaught.erase(i);
  }
  return examined;
}

// The actions of up to `rows` consecutive ticks before the one at `at`.
std::vector<float> EarlierActions(std::span<const Tick> ticks, int at, int rows) {
  std::vector<float> actions;
  for (int i = at - 1; i >= std::max(0, at - rows) && ticks[i].index + 1 == ticks[i + 1].index;
       --i) {
    actions.insert(actions.begin(), ticks[i].action.begin(), ticks[i].action.end());
  }
  return actions;
}

// Whether the operator drove the whole last chunk of a successful episode. That demonstrates how
// the task ends, so windows that run past the end repeat the last action instead of following the
// policy's own plan.
absl::StatusOr<bool> EndsWithDemonstration(storage::Connection& sql,
                                           const storage::UncutEpisode& episode, int rows) {
  if (!episode.ended || episode.human_ticks < rows) return false;
  NUDGE_ASSIGN_OR_RETURN(const EpisodeEnd end, storage::ReadEnd(sql, episode.id));
  if (end.outcome != Outcome::kSuccess) return false;
  NUDGE_ASSIGN_OR_RETURN(const auto last,
                         storage::ReadTicks(sql, episode.id, episode.length - rows, rows));
  return std::ranges::count(last, Control::kHuman, &Tick::control) == rows;
}

std::vector<float> RepeatLastRow(std::span<const float> actions, const PolicySpec& policy) {
  const auto last = actions.last(policy.action_size());
  std::vector<float> rows;
  for (int row = 0; row < policy.chunk_rows(); ++row)
    rows.insert(rows.end(), last.begin(), last.end());
  return rows;
}

absl::StatusOr<std::vector<Observation>> ReadUpcoming(storage::Connection& sql,
                                                      const storage::CutProgress& progress,
                                                      const PolicySpec& policy) {
  const storage::UncutEpisode& episode = progress.episode;
  std::vector<Observation> upcoming;
  NUDGE_ASSIGN_OR_RETURN(
      const auto ticks,
      storage::ReadTicks(sql, episode.id, std::max(episode.examined, progress.cut_to),
                         policy.horizon));
  for (const Tick& tick : ticks) {
    if (tick.control != Control::kHuman || PassOf(tick.index, policy.chunk_rows()) != 0) continue;
    NUDGE_ASSIGN_OR_RETURN(auto observation, ReadObservation(sql, episode.id, tick, policy));
    if (observation) upcoming.push_back(*std::move(observation));
  }
  return upcoming;
}

}  // namespace

absl::StatusOr<EpisodePiece> CutNextPiece(storage::Connection& sql,
                                          const storage::UncutEpisode& episode,
                                          const Bundle& bundle, bool large_policy, int most) {
  const PolicySpec& policy = bundle.spec;
  NUDGE_ASSIGN_OR_RETURN(const ExaminedTicks examined, Examine(sql, episode, bundle, most));
  const std::span<const Tick> ticks = examined.ticks;
  const std::span<const float> lengths = examined.lengths;
  const Cut cut = CutWindows(ticks.subspan(examined.first), episode.ended && examined.newest,
                             policy, lengths.subspan(examined.first), most);
  const int end = examined.first + cut.consumed;

  EpisodePiece piece;
  storage::CutProgress& progress = piece.progress;
  progress = {.episode = episode,
              .exhausted = examined.newest && (cut.consumed < most || end == std::ssize(ticks)),
              .takeover_ended = cut.takeover_ended,
              .another_pass =
                  large_policy && episode.ended && HasPassAfter(episode.pass, episode.human_ticks)};
  if (cut.consumed > 0) progress.cut_to = ticks[end - 1].index + 1;
  for (const auto& [at, use] : examined.untaught) {
    if (at >= examined.first && at < end) progress.uses[ticks[at].index] = use;
  }

  NUDGE_ASSIGN_OR_RETURN(const bool demonstrated_end,
                         EndsWithDemonstration(sql, episode, policy.chunk_rows()));
  for (const Window& window : cut.windows) {
    const int at = examined.first + window.first;
    const Tick& tick = ticks[at];
    const bool human = tick.control == Control::kHuman;
    const bool continues = ContinuesTakeover(ticks, at);
    const auto own_lengths = lengths.subspan(at, window.ticks);
    // Only a window that an earlier one is sure to overlap may be left to a later pass.
    const bool thinned = large_policy && continues && lengths[at - 1] == 1 && lengths[at] == 1;
    if ((thinned ? PassOf(tick.index, policy.chunk_rows()) : 0) != episode.pass) {
      if (episode.pass == 0) progress.uses[tick.index] = std::nullopt;
      continue;
    }
    NUDGE_ASSIGN_OR_RETURN(auto observation, ReadObservation(sql, episode.id, tick, policy));
    if (!observation) {
      if (human) progress.uses[tick.index] = TickUse::kUnusable;
      continue;
    }
    ReadyWindow& ready = piece.windows.emplace_back();
    ready.target = {.tick = tick.index, .control = tick.control, .rows = window.rows};
    ready.resampled = lengths[at] != 1;
    ready.shown = {
        .observation = *std::move(observation),
        .actions = Resample(ticks.subspan(at, window.ticks), own_lengths,
                            ticks[at - continues].action, window.rows, bundle.action_kinds),
        .earlier_actions = EarlierActions(ticks, at, policy.first_row)};
    if (!human || window.rows == policy.chunk_rows()) continue;
    const Tick& last = ticks[at + window.ticks - 1];
    if (demonstrated_end && last.index + 1 == episode.length) {
      ready.shown.continuation = RepeatLastRow(ready.shown.actions, policy);
      continue;
    }
    ready.last_tick = last.index;
    if (piece.last_observations.contains(last.index)) continue;
    NUDGE_ASSIGN_OR_RETURN(observation, ReadObservation(sql, episode.id, last, policy));
    if (observation) piece.last_observations[last.index] = *std::move(observation);
  }
  if (large_policy && !episode.ended && progress.exhausted) {
    NUDGE_ASSIGN_OR_RETURN(piece.upcoming, ReadUpcoming(sql, progress, policy));
  }
  return piece;
}

}  // namespace nudge
