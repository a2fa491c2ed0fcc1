#pragma once

#include <climits>
#include <span>
#include <vector>

#include "domain/policy_spec.h"
#include "domain/tick.h"

namespace nudge {

// A run of ticks to invert, by position in the span that it was cut from.
struct Window {
  int first = 0;
  int ticks = 0;
  int rows = ticks;  // their duration, in rows at the policy's rate
  bool operator==(const Window&) const = default;
};

struct Cut {
  std::vector<Window> windows;
  int consumed = 0;  // the next cut starts this many ticks on
  bool takeover_ended = false;
};

// Cuts the windows that no later tick can change. The ticks are from one episode, and must start
// where the last cut stopped. The result does not depend on how the ticks were batched on arrival.
//
// Every tick of a takeover starts a window of up to a chunk's rows. Policy ticks that no replan
// accounts for, as in an import, give windows of `execute` rows laid end to end. No window crosses
// a gap or a change of control. With `complete`, no more ticks will follow.
//
// `lengths` are from server/pipeline/resampling.h, and by default all 1. The cut stops once it has
// consumed `most` ticks.
Cut CutWindows(std::span<const Tick> ticks, bool complete, const PolicySpec& policy,
               std::span<const float> lengths = {}, int most = INT_MAX);

// Whether the tick at `at` and the one before it belong to one takeover.
bool ContinuesTakeover(std::span<const Tick> ticks, int at);

}  // namespace nudge
