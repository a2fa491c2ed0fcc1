#include "server/pipeline/idle.h"

#include <algorithm>
#include <cmath>

#include "policy/action_units.h"
#include "server/pipeline/windows.h"

namespace nudge {
namespace {

// In ActionUnits. For a joint with a unit of 30°, 0.15°: just over one count of a hobby servo.
constexpr float kPositionTolerance = 0.005f;
constexpr float kDeltaTolerance = 0.01f;

// Long enough that a slow, fine move adds up to more than the tolerance.
constexpr double kLookBackSeconds = 0.25;
constexpr double kShortestStopSeconds = 1;
constexpr double kLongestWaitSeconds = 10;

int InTicks(double seconds, const Bundle& bundle) {
  return static_cast<int>(std::ceil(seconds * bundle.spec.control_hz));
}

}  // namespace

IdleRule::IdleRule(const Bundle& bundle)
    : look_back_(InTicks(kLookBackSeconds, bundle)),
      shortest_stop_(InTicks(kShortestStopSeconds, bundle)),
      longest_wait_(InTicks(kLongestWaitSeconds, bundle)) {
  const std::vector<float> units = ActionUnits(bundle);
  for (std::size_t i = 0; i < bundle.action_kinds.size(); ++i) {
    const bool delta = bundle.action_kinds[i] == ActionKind::kDelta;
    deltas_.push_back(delta);
    const float tolerance = std::abs(units[i]) * (delta ? kDeltaTolerance : kPositionTolerance);
    // Ignore joints that the policy never moves, so that encoder noise there does not make a pause
    // look like motion.
    tolerances_.push_back(NeverMoved(bundle, i) ? INFINITY : tolerance);
  }
}

bool IdleRule::Still(std::span<const Tick> ticks, int at) const {
  if (ticks[at].control != Control::kHuman) return false;
  int first = at;
  while (at - first < look_back_ && ContinuesTakeover(ticks, first)) --first;
  for (int other = first; other <= at + ContinuesTakeover(ticks, at + 1); ++other) {
    for (std::size_t i = 0; i < deltas_.size(); ++i) {
      const float rest = deltas_[i] ? 0 : ticks[other].action[i];
      if (std::abs(ticks[at].action[i] - rest) > tolerances_[i]) return false;
    }
  }
  return true;
}

int IdleRule::Apply(std::span<Tick> ticks, bool complete) const {
  const int count = static_cast<int>(ticks.size());
  if (deltas_.empty()) return count;
  int decided = count;
  std::vector<std::span<Tick>> idle;
  for (int first = 0, end = 0; first < count; first = end) {
    end = first + 1;
    if (!Still(ticks, first)) continue;
    while (ContinuesTakeover(ticks, end) && Still(ticks, end)) ++end;
    const int length = end - first;
    if (end == count && !complete) {
      // The newest tick may yet turn out to start a move.
      decided = length - 1 > longest_wait_ ? count - 1 : first;
      idle.push_back(ticks.subspan(first, decided - first));
    } else if (length > longest_wait_ ||
               (!ContinuesTakeover(ticks, first) &&
                (ContinuesTakeover(ticks, end) || length < shortest_stop_))) {
      idle.push_back(ticks.subspan(first, length));
    }
  }
  for (const std::span<Tick> pause : idle) {
    for (Tick& tick : pause) tick.control = Control::kNeither;
  }
  return decided;
}

}  // namespace nudge
