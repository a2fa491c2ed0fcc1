#include "actor/learning/experience.h"

#include <algorithm>
#include <ranges>

#include "absl/hash/hash.h"
#include "actor/learning/transitions.h"

namespace nudge {
namespace {

// People react late, so what the robot did for this long before a takeover was already wrong.
constexpr double kReactionSeconds = 1;

template <typename Value>
void Append(const std::span<const Value> values, std::vector<Value>& to) {
  to.insert(to.end(), values.begin(), values.end());
}

std::size_t HashOf(const NoiseTarget& target) {
  return absl::HashOf(target.tick, target.features, target.noise);
}

// Drops the oldest quarter of the rows if they fill more than `most_bytes`.
template <typename... Columns>
void DropOldest(Experience::Examples& set, std::size_t most_bytes, Columns&... more) {
  const auto drop = [&](auto&... columns) {
    const std::size_t bytes = (std::span(columns).size_bytes() + ...);
    if (bytes <= most_bytes) return;
    const auto kept = static_cast<std::int64_t>(0.75 * most_bytes / bytes * set.count);
    (columns.erase(columns.begin(), columns.end() - std::ssize(columns) / set.count * kept), ...);
    set.count = kept;
  };
  drop(set.features, set.noise, set.weight, more...);
}

// For each step, whether an actor chose it and no takeover came soon after it.
std::vector<bool> FindAccepted(std::span<const Transition> steps, double control_hz) {
  std::vector<bool> accepted(steps.size());
  double until_takeover = INFINITY;
  for (std::size_t i = steps.size(); i-- > 0;) {
    if (steps[i].interrupted) until_takeover = 0;
    accepted[i] = !steps[i].noise.empty() && until_takeover >= kReactionSeconds;
    until_takeover += static_cast<double>(steps[i].ticks) / control_hz;
  }
  return accepted;
}

}  // namespace

void Experience::AddCorrection(const NoiseTarget& target) {
  if (IsHeldOut(target)) return;
  awaiting_outcome_.emplace(HashOf(target), corrections_.added);
  const float recorded = static_cast<float>(target.rows) / static_cast<float>(policy_.execute);
  Add(target.features, target.noise, std::min(1.0f, recorded), corrections_);
  corrections_.id.push_back(target.id);
  corrections_.episode.push_back(target.episode);
  corrections_.transition.push_back(-1);
  DropOldest(corrections_, most_bytes_, corrections_.id, corrections_.episode,
             corrections_.transition);
}

void Experience::Add(std::span<const float> features, std::span<const float> noise, float weight,
                     Examples& to) const {
  ++to.added;
  ++to.count;
  Append(features, to.features);
  for (std::size_t first = 0; first < noise.size(); first += policy_.noise_width) {
    Append(noise.subspan(first, policy_.action_size()), to.noise);
  }
  to.noise.resize(to.count * policy_.chunk_size());
  to.weight.push_back(weight);
}

void Experience::AddEpisode(const Episode& episode) {
  ++episodes_;
  const Outcome outcome = episode.end.outcome;
  const bool judged = outcome != Outcome::kAborted && outcome != Outcome::kOpen;
  const auto steps = judged ? MakeTransitions(episode, policy_) : std::vector<Transition>();
  for (const NoiseTarget& target : episode.targets) {
    const auto awaiting = awaiting_outcome_.find(HashOf(target));
    if (awaiting == awaiting_outcome_.end()) continue;
    const std::int64_t row = awaiting->second - corrections_.dropped();
    const auto after = std::ranges::upper_bound(steps, target.tick, {}, &Transition::tick);
    if (row >= 0 && after != steps.begin()) {
      corrections_.transition[row] = replay_.added + (after - steps.begin()) - 1;
    }
    awaiting_outcome_.erase(awaiting);
  }

  const std::vector<bool> accepted = FindAccepted(steps, policy_.control_hz);
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const Transition& step = steps[i];
    Add(step.features, step.noise, accepted[i] ? 1 : 0, replay_);
    replay_.steps.push_back({episodes_, step.ticks, step.reward, step.interrupted});
    Append<float>(step.exploration, replay_.exploration);
    Append<float>(step.action, replay_.action);
  }
  DropOldest(replay_, most_bytes_, replay_.steps, replay_.exploration, replay_.action);
}

}  // namespace nudge
