#include "actor/learning/experience.h"

#include <algorithm>
#include <cmath>

#include "absl/hash/hash.h"
#include "actor/learning/transitions.h"

namespace nudge {
namespace {

// A draw from the prior says little about its mean. It shows by how much it varies from one row to
// the next, which is about 1, where an actor's draw is smooth.
constexpr float kPriorVariance = 0.5f;
constexpr float kPriorShare = 0.17f;

void Append(std::span<const float> values, std::vector<float>& to) {
  to.insert(to.end(), values.begin(), values.end());
}

std::size_t HashOf(const NoiseTarget& target) {
  return absl::HashOf(target.tick, target.features, target.noise);
}

// Drops the oldest quarter of the rows if they fill more than `most_bytes`.
void DropOldest(Experience::Examples& set, std::vector<std::vector<float>*> columns,
                std::size_t most_bytes) {
  columns.insert(columns.end(), {&set.features, &set.noise, &set.weight, &set.earned});
  std::size_t bytes = 0;
  for (const std::vector<float>* column : columns) bytes += column->size() * sizeof(float);
  if (bytes <= most_bytes) return;
  const auto kept = static_cast<std::int64_t>(0.75 * most_bytes / bytes * set.count);
  for (std::vector<float>* column : columns) {
    column->erase(column->begin(), column->end() - std::ssize(*column) / set.count * kept);
  }
  set.count = kept;
}

}  // namespace

void Experience::AddCorrection(const NoiseTarget& target) {
  if (IsHeldOut(target)) return;
  awaiting_outcome_.emplace(HashOf(target), corrections_.added);
  Add(target.features, target.noise, 0, RecordedShare(target.rows), NAN, corrections_);
  Trim();
}

void Experience::Add(std::span<const float> features, std::span<const float> noise, int delay,
                     float weight, float earned, Examples& to) const {
  ++to.added;
  ++to.count;
  Append(features, to.features);
  for (int row = 0; row < policy_.horizon; ++row) {
    Append(noise.subspan(std::max(0, row - delay) * policy_.noise_width, policy_.action_size()),
           to.noise);
  }
  to.weight.push_back(weight);
  to.earned.push_back(earned);
}

float Experience::RecordedShare(int rows) const {
  return std::min(1.0f, static_cast<float>(rows) / static_cast<float>(policy_.execute));
}

float Experience::OwnWeight(std::span<const float> noise) const {
  float variance = 0;
  for (int row = 1; row < policy_.horizon; ++row) {
    const float* now = &noise[row * policy_.noise_width];
    for (int i = 0; i < policy_.action_size(); ++i) {
      variance += std::pow(now[i] - now[i - policy_.noise_width], 2.f) / 2;
    }
  }
  variance /= static_cast<float>(policy_.chunk_size());
  return options_.own_weight * (variance > kPriorVariance ? kPriorShare : 1);
}

void Experience::AddEpisode(const Episode& episode) {
  ++episodes_;
  const Discounts discounts = {
      .tick =
          std::exp(-1 / static_cast<float>(options_.reward_horizon_seconds * policy_.control_hz)),
      .takeover = 1 - options_.takeover_cost};
  std::vector<float> earned = ReturnsOf(episode, discounts);
  for (float& value : earned) {
    replay_.lowest_return = std::min(replay_.lowest_return, value);
    replay_.highest_return = std::max(replay_.highest_return, value);
    if (episode.end.outcome == Outcome::kAborted || episode.end.outcome == Outcome::kOpen) {
      value = NAN;
    }
  }
  const auto earned_at = [&](std::int64_t tick) {
    const auto found = std::ranges::lower_bound(episode.ticks, tick, {}, &Tick::index);
    return found == episode.ticks.end() ? NAN : earned[found - episode.ticks.begin()];
  };
  for (const NoiseTarget& target : episode.targets) {
    const auto awaiting = awaiting_outcome_.find(HashOf(target));
    if (awaiting == awaiting_outcome_.end()) continue;
    const std::int64_t row = awaiting->second - (corrections_.added - corrections_.count);
    if (row >= 0) corrections_.earned[row] = earned_at(target.tick);
    awaiting_outcome_.erase(awaiting);
  }

  const std::vector<Transition> steps = MakeTransitions(episode, policy_, discounts);
  for (auto step = steps.begin(); step != steps.end(); ++step) {
    const bool own = step->control == Control::kPolicy && !step->interrupted;
    Add(step->features, step->noise, 0, own ? OwnWeight(step->noise) : 0, earned_at(step->tick),
        replay_);
    replay_.reward.push_back(step->reward);
    replay_.discount.push_back(step->discount);
    Append(step->next_features.empty() ? step->features : step->next_features,
           replay_.next_features);
    const auto next = std::next(step);
    if (step->interrupted && next != steps.end() && next->control == Control::kHuman) {
      Add(step->features, next->noise, step->delay, RecordedShare(next->rows),
          earned_at(next->tick), corrections_);
    }
  }
  Trim();
}

void Experience::Trim() {
  DropOldest(corrections_, {}, options_.most_bytes);
  DropOldest(replay_, {&replay_.reward, &replay_.discount, &replay_.next_features},
             options_.most_bytes);
}

}  // namespace nudge
