#pragma once

#include <span>
#include <vector>

#include "domain/policy_spec.h"
#include "domain/target.h"

namespace nudge {

// One executed chunk, which lasts until the next one starts. Its spans point into the episode.
struct Transition {
  std::int64_t tick = 0;  // its first
  std::int64_t ticks = 0;
  std::span<const float> features;

  // The noise that an actor chose. It is empty for a takeover, for an imported chunk, and for the
  // frozen policy's random noise, where a success is luck and should not be imitated.
  std::span<const float> noise;
  std::vector<float> exploration;  // what was added to every row of that noise, for each action

  // What it did: each action's mean over the executed rows, then its change from first to last.
  std::vector<float> action;

  float reward = 0;
  Control control = Control::kPolicy;
  bool interrupted = false;  // a takeover came next
};

// The last one includes the episode's final reward. If the episode timed out and its last features
// are known, a transition of zero ticks follows it, so that the critics can evaluate that state.
std::vector<Transition> MakeTransitions(const Episode& episode, const PolicySpec& policy);

}  // namespace nudge
