// A policy's rows are evenly spaced in time, but a control loop that runs slowly records the
// operator's motion in fewer, larger steps. Such a takeover is resampled to the policy's rate
// before it is inverted.
#pragma once

#include <span>
#include <vector>

#include "domain/tick.h"
#include "policy/bundle.h"

namespace nudge {

// The length of a tick whose motion cannot be resampled.
inline constexpr float kWrongRate = 0;

// No other tick is shorter, so a window of H rows spans at most H / kShortestTick ticks.
inline constexpr float kShortestTick = 0.25f;

// A tick's length depends on no tick further away than this.
inline constexpr int kLengthReach = 10;

// For each tick of one episode, how many of the policy's rows its motion lasted.
//
// For a takeover tick, that is the time since the previous tick, or the time to the next one if it
// is the takeover's first. The length is exactly 1 for ordinary jitter, for ticks outside a
// takeover, and for a short burst that catches up after a late tick. A very long tick or a long
// burst gets kWrongRate.
//
// Unless `complete`, the result stops before the first tick whose length a later one could change.
std::vector<float> TickLengths(std::span<const Tick> ticks, bool complete, double control_hz);

// Resamples the motion of these consecutive ticks to the policy's rate, and returns its first
// `rows` rows. Positions are interpolated linearly, starting from the action `before` the ticks. A
// delta is divided among the rows that its tick lasted. If all lengths are 1, the result is the
// ticks' own actions.
std::vector<float> Resample(std::span<const Tick> ticks, std::span<const float> lengths,
                            std::span<const float> before, int rows,
                            std::span<const ActionKind> kinds);

}  // namespace nudge
