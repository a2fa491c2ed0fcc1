#include "actor/learning/transitions.h"

#include <algorithm>

namespace nudge {
namespace {

Transition Blank(std::int64_t tick, std::span<const float> features, const PolicySpec& policy) {
  return {.tick = tick,
          .features = features,
          .exploration = std::vector<float>(policy.action_size()),
          .action = std::vector<float>(2 * static_cast<std::size_t>(policy.action_size()))};
}

// A delayed chunk's first rows are replaced before it is decoded, but its last row never is.
void ReadNoise(const Replan& replan, const PolicySpec& policy, Transition& step) {
  step.noise = replan.draw;
  const int last_row = (policy.horizon - 1) * policy.noise_width;
  for (int i = 0; i < policy.action_size(); ++i) {
    step.exploration[i] = replan.noise[last_row + i] - replan.draw[last_row + i];
  }
}

void ReadActions(std::span<const Tick> rows, Transition& step) {
  const std::size_t size = rows.front().action.size();
  for (std::size_t i = 0; i < size; ++i) {
    for (const Tick& row : rows) step.action[i] += row.action[i] / static_cast<float>(rows.size());
    step.action[size + i] = rows.back().action[i] - rows.front().action[i];
  }
}

}  // namespace

std::vector<Transition> MakeTransitions(const Episode& episode, const PolicySpec& policy) {
  const auto& [ticks, targets, end, ran_prior] = episode;
  std::vector<Transition> steps;
  int busy_until = 0;  // every tick of a takeover has a target, but chunks do not overlap
  for (int at = 0; at < std::ssize(ticks); ++at) {
    const Tick& tick = ticks[at];
    const auto target = std::ranges::lower_bound(targets, tick.index, {}, &NoiseTarget::tick);
    const bool inverted = at >= busy_until && target != targets.end() && target->tick == tick.index;
    if (tick.control == Control::kHuman && !steps.empty()) {
      steps.back().interrupted = steps.back().control == Control::kPolicy;
    }
    if (tick.replan || inverted) {
      Transition& step = steps.emplace_back(
          Blank(tick.index, tick.replan ? tick.replan->features : target->features, policy));
      step.control = tick.control;
      if (tick.replan && !ran_prior) ReadNoise(*tick.replan, policy, step);
      const int rows = RunLength(ticks, at, policy.execute);
      ReadActions(std::span(ticks).subspan(at, rows), step);
      busy_until = at + rows;
    }
    if (!steps.empty()) steps.back().reward += tick.reward;
  }
  if (steps.empty()) return steps;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    steps[i].ticks = (i + 1 < steps.size() ? steps[i + 1].tick : end.length) - steps[i].tick;
  }
  steps.back().reward += end.reward.value_or(end.outcome == Outcome::kSuccess ? 1 : 0);
  if (end.outcome == Outcome::kTimeout && !end.features.empty()) {
    steps.push_back(Blank(end.length, end.features, policy));
    steps.back().control = Control::kNeither;
  }
  return steps;
}

}  // namespace nudge
