#include "actor/learning/experience.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "actor/learning/transitions.h"

namespace nudge {
namespace {

void Append(std::span<const float> values, std::vector<float>& to) {
  to.insert(to.end(), values.begin(), values.end());
}

}  // namespace

void Experience::AddCorrection(const NoiseTarget& target) {
  if (!IsHeldOut(target)) AddExample(target.features, target.noise, target.rows);
}

void Experience::AddExample(std::span<const float> features, std::span<const float> noise, int rows,
                            int delay) {
  ++corrections_.count;
  Append(features, corrections_.features);
  const int width = policy_.action_size();
  for (int row = 0; row < policy_.horizon; ++row) {
    const int source = std::max(0, row - delay);
    Append(noise.subspan(source * policy_.noise_width, width), corrections_.noise);
    const float weight = source < rows ? 1 : options_.filled_row_weight;
    corrections_.weight.insert(corrections_.weight.end(), width, row < delay ? 0 : weight);
  }
}

void Experience::AddEpisode(const Episode& episode) {
  ++episodes_;
  const float discount = std::exp(-1 / (options_.reward_horizon_seconds * policy_.control_hz));
  float later = episode.end.reward.value_or(episode.end.outcome == Outcome::kSuccess ? 1 : 0);
  for (auto tick = episode.ticks.rbegin(); tick != episode.ticks.rend(); ++tick) {
    later = tick->reward + (tick == episode.ticks.rbegin() ? 1 : discount) * later;
    replay_.lowest_return = std::min(replay_.lowest_return, later);
    replay_.highest_return = std::max(replay_.highest_return, later);
  }
  const std::vector<Transition> steps = MakeTransitions(episode, policy_, discount);
  for (const Transition& step : steps) {
    ++replay_.count;
    Append(step.features, replay_.features);
    AppendSteered(step.noise, replay_.noise);
    replay_.reward.push_back(step.reward);
    replay_.discount.push_back(step.discount);
    Append(step.next_features.empty() ? step.features : step.next_features, replay_.next_features);
  }
  for (auto step = steps.begin(); step != steps.end(); ++step) {
    const auto takeover = std::next(step);
    if (!step->interrupted || takeover == steps.end() || takeover->control != Control::kHuman)
      continue;
    const auto earlier = std::ranges::subrange(steps.begin(), takeover) | std::views::reverse;
    for (const Transition& wrong : earlier | std::views::take(options_.chunks_before_takeover)) {
      if (wrong.control != Control::kPolicy) break;
      AddExample(wrong.features, takeover->noise, takeover->rows, wrong.delay);
    }
  }
}

void Experience::AppendSteered(std::span<const float> noise, std::vector<float>& to) const {
  for (int row = 0; row < policy_.horizon; ++row) {
    Append(noise.subspan(row * policy_.noise_width, policy_.action_size()), to);
  }
}

}  // namespace nudge
