// A policy's rows are evenly spaced in time, but a loop that sags records a person's motion in
// fewer, larger steps. Such a takeover is resampled to the policy's rate before it is inverted.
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
// For a human tick that is the time since the one before it, or for a takeover's first the time to
// the next. Ordinary jitter counts as exactly 1, and so do other ticks and a short burst after a
// late one. A very long tick or a long burst is kWrongRate.
//
// Unless `complete`, the result stops before the first tick whose length a later one could change.
std::vector<float> TickLengths(std::span<const Tick> ticks, bool complete, double control_hz);

// The first `rows` rows of the motion that these consecutive ticks make, at the policy's rate. A
// position moves evenly from the action `before` them through theirs, and a delta is shared among
// the rows that its tick lasted. With lengths of 1 they are the ticks' own actions.
std::vector<float> Resample(std::span<const Tick> ticks, std::span<const float> lengths,
                            std::span<const float> before, int rows,
                            std::span<const ActionKind> kinds);

}  // namespace nudge
