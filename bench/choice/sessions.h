// Simulated sessions, in which every version's true success rate is known.
#pragma once

#include <functional>
#include <optional>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "domain/reports.h"

namespace nudge::bench {

// The true success rates in one simulated session, drawn at random from its scenario's ranges.
struct World {
  double frozen = 0;
  double zero_noise = 0;
  std::function<double(int)> learned;  // of the version that is published after this many episodes
  double rescues = 0.8;                // the share of coming failures that the operator takes over
  double interferes = 0.05;            // the share of episodes that the operator touches needlessly
};

struct Scenario {
  std::string name;
  std::function<World(std::mt19937&)> draw;
};

std::vector<Scenario> Scenarios();

// A rule for choosing versions, such as the one in server/versions/rule.h.
struct Rule {
  std::function<std::optional<std::int64_t>(std::span<const VersionSummary>)> next;
  std::function<std::int64_t(std::span<const VersionSummary>)> pull;
};

struct Figures {
  double harmful = 0;  // the share of pulls that are over 10 points worse than the frozen policy
  double regret = 0;   // the mean shortfall of the pull after 30 episodes from the best candidate
  double wasted = 0;   // the share of episodes run on a version over 30 points below the best
};

// Runs sessions of 60 episodes, with pulls after 5, 15, 30 and 60.
Figures Simulate(const Scenario& scenario, const Rule& rule, int sessions, unsigned seed);

}  // namespace nudge::bench
