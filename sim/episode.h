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

  bool unaided_success() const { return outcome == Outcome::kSuccess && human_ticks == 0; }
};

struct EpisodeSetting {
  std::uint64_t seed = 0;  // of the layout and the operator
  bool supervised = true;  // by the scripted operator
  bool real_time = false;
  bool hesitant = false;  // the operator pauses, taps and rests, which the time limit leaves out
};

// Reports to the server, and draws its noise from the robot's version.
EpisodeResult RunEpisode(Scene& scene, const Policy& policy, Robot& robot,
                         const EpisodeSetting& setting);

using NoiseSource = std::function<std::vector<float>(std::span<const float> state)>;

// The share of `count` episodes, on the layouts from `first_seed` on, that succeed with no
// operator. Nothing is reported, so they teach nothing.
double SuccessRate(World world, const Policy& policy, const NoiseSource& noise,
                   std::uint64_t first_seed, int count);

}  // namespace nudge::sim
