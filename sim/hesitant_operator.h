#pragma once

#include "sim/scripted_operator.h"

namespace nudge::sim {

// A scripted operator that imitates three habits of people at a pedal. It pauses for about a second
// before each correction, taps the pedal by accident, and in one episode of ten stays on the pedal
// for a minute. Make a new one for each episode.
class HesitantOperator {
 public:
  explicit HesitantOperator(std::uint64_t seed);

  // Like ScriptedOperator::Watch. `grip` is the last grip action sent, which is repeated in a
  // pause.
  std::optional<std::vector<float>> Watch(const Scene& scene, float grip);

  int still_ticks() const { return still_ticks_; }

 private:
  ScriptedOperator operator_;
  std::mt19937_64 random_;
  bool forgetful_;
  bool correcting_ = false;
  bool down_ = false;
  int pause_left_ = 0;
  int still_ticks_ = 0;
};

}  // namespace nudge::sim
