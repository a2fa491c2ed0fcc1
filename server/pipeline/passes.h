// With a large policy, every window costs an encoder pass on the GPU that robots also need, so
// windows are inverted from coarse to fine. The first pass runs during the takeover and inverts
// every eighth tick, or more if chunks are shorter than eight rows. After the episode, each further
// pass halves the spacing, as long as the episode stays within kWindowBudget.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "domain/target.h"

namespace nudge {

// A finer pass is made only if it leaves the episode with about this many inverted windows or
// fewer.
inline constexpr int kWindowBudget = 64;

// The pass that inverts the window which starts at this tick.
inline int PassOf(std::int64_t tick, int horizon) {
  const std::int64_t spacing = std::bit_floor<unsigned>(std::min(horizon, 8));
  // A few held-out windows are needed even if only the first pass is made.
  if (tick % spacing == 0 || tick % (4 * kHeldOutEvery) == kHeldOutPhase) return 0;
  if (tick % 4 == 0) return 1;
  return tick % 2 == 0 ? 2 : 3;
}

// How many ticks hold about eight of a pass's windows, which a worker solves as one batch.
inline int TicksAtOnce(std::int64_t pass) { return pass < 2 ? 64 : 128 >> pass; }

// Whether an episode with this many takeover ticks gets a pass after `pass`.
inline bool HasPassAfter(std::int64_t pass, std::int64_t human_ticks) {
  return pass < 3 && human_ticks > 0 && human_ticks / (4 >> pass) <= kWindowBudget;
}

// The backlog of an ended episode in ticks, with each pass counting for an equal share of its
// length. This makes the reported backlog fall steadily, although every pass starts again from the
// first tick.
inline std::int64_t TicksLeftInPasses(std::int64_t length, std::int64_t human_ticks,
                                      std::int64_t pass, std::int64_t left_in_pass) {
  std::int64_t passes = pass + 1;
  while (HasPassAfter(passes - 1, human_ticks)) ++passes;
  return (left_in_pass + (passes - 1 - pass) * length + passes - 1) / passes;
}

}  // namespace nudge
