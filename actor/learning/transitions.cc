#include "actor/learning/transitions.h"

#include <algorithm>
#include <optional>

namespace nudge {
namespace {

struct ChunkStart {
  std::span<const float> features;
  std::span<const float> noise;
};

// For each tick, the chunk that starts there, if one does.
std::vector<std::optional<ChunkStart>> FindStarts(const Episode& episode) {
  std::vector<std::optional<ChunkStart>> starts;
  for (const Tick& tick : episode.ticks) {
    const auto target =
        std::ranges::lower_bound(episode.targets, tick.index, {}, &NoiseTarget::tick);
    auto& start = starts.emplace_back();
    if (tick.replan) {
      start = {tick.replan->features, tick.replan->draw};
    } else if (target != episode.targets.end() && target->tick == tick.index) {
      start = {target->features, target->noise};
    }
  }
  return starts;
}

// The ticks from a chunk's observation to its start, less those spent holding still for it.
int DelayOf(std::span<const Tick> ticks, int first) {
  if (!ticks[first].replan) return 0;
  const std::int64_t observed = ticks[first].replan->observation_tick;
  std::int64_t delay = ticks[first].index - observed;
  for (int i = first - 1; i >= 0 && ticks[i].index >= observed; --i) {
    delay -= ticks[i].control != Control::kPolicy;
  }
  return static_cast<int>(delay);
}

float LastReward(const EpisodeEnd& end) {
  return end.reward.value_or(end.outcome == Outcome::kSuccess ? 1 : 0);
}

}  // namespace

std::vector<Transition> MakeTransitions(const Episode& episode, const PolicySpec& policy,
                                        Discounts discounts) {
  const auto& [ticks, targets, end] = episode;
  const int count = static_cast<int>(ticks.size());
  const auto starts = FindStarts(episode);
  std::vector<Transition> transitions;
  for (int first = 0; first < count; ++first) {
    if (!starts[first]) continue;
    const Tick& tick = ticks[first];
    Transition step = {
        .tick = tick.index,
        .features = starts[first]->features,
        .noise = starts[first]->noise,
        .discount = 1,
        .delay = std::min(DelayOf(ticks, first), policy.horizon - 1),
        .rows = RunLength(ticks, first, tick.replan ? policy.horizon : policy.execute),
        .control = tick.control};
    int next = first;
    for (; next < count && (next < first + step.rows || !starts[next]); ++next) {
      step.reward += step.discount * ticks[next].reward;
      step.discount *= discounts.tick;
    }
    if ((next < count ? ticks[next].index : end.length) != tick.index + (next - first)) continue;

    if (next < count) {
      step.interrupted = tick.control == Control::kPolicy && ticks[next].control == Control::kHuman;
      if (step.interrupted) step.discount *= discounts.takeover;
      step.next_features = starts[next]->features;
    } else {
      step.reward += step.discount / discounts.tick * LastReward(end);
      if (end.outcome == Outcome::kTimeout || end.outcome == Outcome::kAborted) {
        if (end.features.empty()) continue;
        step.next_features = end.features;
      }
    }
    if (step.next_features.empty()) step.discount = 0;
    transitions.push_back(step);
  }
  return transitions;
}

std::vector<float> ReturnsOf(const Episode& episode, Discounts discounts) {
  const std::vector<Tick>& ticks = episode.ticks;
  std::vector<float> returns(ticks.size());
  float later = LastReward(episode.end);
  Control next = Control::kPolicy;  // of the next tick that someone had control of
  for (std::size_t i = ticks.size(); i-- > 0;) {
    if (ticks[i].control == Control::kPolicy && next == Control::kHuman)
      later *= discounts.takeover;
    if (ticks[i].control != Control::kNeither) next = ticks[i].control;
    returns[i] = ticks[i].reward + later;
    later = discounts.tick * returns[i];
  }
  return returns;
}

}  // namespace nudge
