#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <random>
#include <vector>

#include "sim/scene.h"

namespace nudge::sim {

// A script that stands in for the operator at the pedal. It sees the scene, but not the policy's
// actions.
//
// It takes over, after a reaction delay, when the hand comes down beside the cube, strays or
// stalls. It hands back once it has carried the cube for a few ticks; if the goal is nearer than
// that, it finishes the episode. Make a new one for each episode.
class ScriptedOperator {
 public:
  explicit ScriptedOperator(std::uint64_t seed);

  // Call once a tick, before the robot acts. Returns an action while the pedal is down.
  std::optional<std::vector<float>> Watch(const Scene& scene);

 private:
  void TrackProgress(const GroundTruth& truth);

  std::mt19937_64 random_;
  int reaction_ticks_;
  bool pedal_down_ = false;
  int ticks_alarmed_ = 0;
  int ticks_on_track_ = 0;
  int ticks_stalled_ = 0;
  bool was_held_ = false;
  double least_distance_left_ = std::numeric_limits<double>::infinity();
};

}  // namespace nudge::sim
