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

  // What an actor chose. It is empty for a person's chunk, an imported one, and a draw from the
  // prior, whose success was luck and says nothing about the prior's mean.
  std::span<const float> noise;
  std::vector<float> exploration;  // what was added to every row of that noise, for each action

  // What it did: each action's mean over the executed rows, then its change from first to last.
  std::vector<float> action;

  float reward = 0;
  Control control = Control::kPolicy;
  bool interrupted = false;  // a takeover came next
};

// The last one includes the episode's final reward. If the episode timed out and its last features
// are known, a transition of no ticks follows it, whose value stands for the rest of the episode.
std::vector<Transition> MakeTransitions(const Episode& episode, const PolicySpec& policy);

}  // namespace nudge
