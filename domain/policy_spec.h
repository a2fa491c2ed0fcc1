#pragma once

#include <string>
#include <vector>

namespace nudge {

// Targets and an actor's noise are clipped to this. Inverted corrections reach an RMS of 3, so a
// bound near the usual range of N(0, 1) would cut them off.
inline constexpr float kNoiseBound = 8;

// What a robot, the server and an actor must agree on about a frozen policy.
struct PolicySpec {
  std::string name;
  std::string fingerprint;
  std::vector<std::string> state_names;
  std::vector<std::string> action_names;
  std::vector<std::string> cameras;
  double control_hz = 0;
  int horizon = 0;       // rows of noise, and of the policy's output
  int execute = 0;       // rows run before a replan
  int noise_width = 0;   // columns of noise: the actions, then any padding
  int feature_size = 0;  // the actor's input
  int history = 0;       // earlier observations that the policy reads with each one

  // Not every row of the output need be an action to run. The first `first_row` are the actions of
  // earlier ticks, and the last `unused_rows` were never trained. A worker moves the first kind to
  // the end, so that everywhere else row k of noise belongs to the action k ticks from now.
  int first_row = 0;
  int unused_rows = 0;

  int state_size() const { return static_cast<int>(state_names.size()); }
  int action_size() const { return static_cast<int>(action_names.size()); }
  int chunk_rows() const { return horizon - first_row - unused_rows; }  // that can be run
  int chunk_size() const { return horizon * action_size(); }            // of all the rows
  int noise_size() const { return horizon * noise_width; }
};

}  // namespace nudge
