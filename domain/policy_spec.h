#pragma once

#include <string>
#include <vector>

namespace nudge {

// No target, actor mean or draw goes past this. Inverted corrections reach an RMS of 3, so a
// bound near the prior's own range would cut them off.
inline constexpr float kNoiseBound = 8;

// What a robot, the server and an actor must agree on about a frozen policy.
struct PolicySpec {
  std::string name;
  std::string fingerprint;
  std::vector<std::string> state_names;
  std::vector<std::string> action_names;
  std::vector<std::string> cameras;
  double control_hz = 0;
  int horizon = 0;       // rows in a chunk
  int execute = 0;       // rows run before a replan
  int noise_width = 0;   // columns of noise: the actions, then any padding
  int feature_size = 0;  // the actor's input

  int state_size() const { return static_cast<int>(state_names.size()); }
  int action_size() const { return static_cast<int>(action_names.size()); }
  int chunk_size() const { return horizon * action_size(); }
  int noise_size() const { return horizon * noise_width; }
};

}  // namespace nudge
