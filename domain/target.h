#pragma once

#include <cstdint>
#include <vector>

#include "domain/tick.h"

namespace nudge {

// A correction with a larger round-trip error is one that the policy cannot produce. Its target
// is the nearest that it can.
inline constexpr float kReachableError = 1e-2f;

// What became of a takeover tick. The numbers are stored: never change them.
enum class TickUse {
  kTaught = 0,
  kUnreachable = 1,
  kIdle = 2,
  kResampled = 3,     // taught, after resampling to the policy's rate
  kUnusable = 4,      // its observation is missing or damaged
  kPolicyFailed = 5,  // the policy raised an error or gave no finite value for its observation
  kWrongRate = 6,
};

// The noise that makes the policy produce a window of recorded actions.
struct NoiseTarget {
  std::int64_t tick = 0;  // the window's first
  // kHuman for a correction; kPolicy for a chunk whose own noise was not recorded.
  Control control = Control::kHuman;
  int rows = 0;  // how many rows were recorded; the rest are filled with the policy's own plan
  std::vector<float> features;
  std::vector<float> noise;
  float error = 0;  // round-trip MSE over the recorded rows
  int calls = 0;    // velocity evaluations spent

  // Once it is stored: a number that is higher for every later target, and its episode's number.
  std::int64_t id = 0;
  std::int64_t episode = 0;
};

// What an actor has learned from.
struct Coverage {
  std::int64_t correction = 0;   // the id of the newest that SFT has seen
  std::int64_t transitions = 0;  // how many Q-learning has seen
  bool operator==(const Coverage&) const = default;
};

// One correction in this many, chosen by its tick index, is held out of training so that versions
// can be validated on it. Its actions are still learned, through the windows that overlap it.
inline constexpr int kHeldOutEvery = 16;
inline constexpr int kHeldOutPhase = 11;

inline bool IsHeldOut(const NoiseTarget& target) {
  return target.rows > 1 && target.tick % kHeldOutEvery == kHeldOutPhase;
}

// An ended episode with all its targets.
struct Episode {
  std::vector<Tick> ticks;           // by index, perhaps with gaps
  std::vector<NoiseTarget> targets;  // by tick
  EpisodeEnd end;
  bool ran_prior = false;  // it ran the frozen policy, with N(0, I) noise
};

}  // namespace nudge
