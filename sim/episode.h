// One episode of the scene, with or without a server.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "client/robot.h"
#include "policy/policy.h"
#include "sim/scene.h"

namespace nudge::sim {

struct EpisodeResult {
  Outcome outcome = Outcome::kTimeout;
  int ticks = 0;
  int human_ticks = 0;

  bool unaided_success() const { return IsUnaidedSuccess(outcome, human_ticks); }
};

struct EpisodeSetting {
  std::uint64_t seed = 0;  // of the layout and the operator
  bool supervised = true;  // by the scripted operator
  bool real_time = false;
  bool hesitant = false;  // use HesitantOperator, whose pauses do not count towards the time limit
};

// Reports to the server, and draws its noise from the robot's version.
EpisodeResult RunEpisode(Scene& scene, const Policy& policy, Robot& robot,
                         const EpisodeSetting& setting);

using NoiseSource = std::function<std::vector<float>(std::span<const float> state)>;

// The success rate of `count` episodes without an operator, on the layouts from `first_seed` on.
// The episodes are not sent to a server, so nothing is learned from them.
double SuccessRate(World world, const Policy& policy, const NoiseSource& noise,
                   std::uint64_t first_seed, int count);

}  // namespace nudge::sim
