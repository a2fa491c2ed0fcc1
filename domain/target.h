#pragma once

#include <cstdint>
#include <vector>

#include "domain/tick.h"

namespace nudge {

// A correction with a larger round-trip error is one that the policy cannot produce. Its target
// is the nearest that it can.
inline constexpr float kReachableError = 1e-2f;

// The noise that makes the policy produce a window of recorded actions.
struct NoiseTarget {
  std::int64_t tick = 0;  // the window's first
  // kHuman for a correction; kPolicy for a chunk whose own noise was not recorded.
  Control control = Control::kHuman;
  int rows = 0;  // the mask: these rows were recorded and the rest are filled
  std::vector<float> features;
  std::vector<float> noise;
  float error = 0;  // round-trip MSE over the recorded rows
  int calls = 0;    // velocity evaluations spent
};

// One correction in this many, by its tick, is kept from SFT so that a version can be checked on
// it. Its rows still teach, through the windows that overlap it.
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
};

}  // namespace nudge
