#pragma once

#include <span>
#include <vector>

#include "domain/policy_spec.h"
#include "domain/target.h"

namespace nudge {

// One executed chunk. Its value is reward + discount · (the value of next_features).
// The spans point into the episode.
struct Transition {
  std::int64_t tick = 0;  // its first
  std::span<const float> features;
  std::span<const float> noise;          // what the actor chose, before any prefix was inverted
  std::span<const float> next_features;  // empty where nothing follows, and the discount is 0
  float reward = 0;
  float discount = 0;
  int delay = 0;  // rows of the last chunk that ran in place of its first ones
  int rows = 0;   // that were executed
  Control control = Control::kPolicy;
  bool interrupted = false;  // a takeover came next
};

// What is left of a later reward after each tick that really passed, and after each takeover.
struct Discounts {
  float tick = 1;
  float takeover = 1;
};

// A success or a failure is a true end. A time-out or an abort bootstraps from the last features.
// A chunk whose next state is unknown, there or at a gap, is left out.
std::vector<Transition> MakeTransitions(const Episode& episode, const PolicySpec& policy,
                                        Discounts discounts);

// For each of the episode's ticks, the discounted rewards from there to its end.
std::vector<float> ReturnsOf(const Episode& episode, Discounts discounts);

}  // namespace nudge
