#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "domain/policy_spec.h"
#include "domain/tensor_file.h"
#include "inversion/options.h"
#include "policy/action_coding.h"

namespace nudge {

// What holding an action still means: repeat a position, but send zero for a delta.
enum class ActionKind { kPosition, kDelta };

// The least and the greatest of each value, in the robot's units. Empty if they are not known.
struct ValueRange {
  std::vector<float> low;
  std::vector<float> high;
};

// A policy's description: a folder with policy.json and check.safetensors
// (docs/reference/formats.md). Reading one touches no weights, so a robot can compare fingerprints
// without them.
struct Bundle {
  static absl::StatusOr<Bundle> Read(const std::filesystem::path& folder);

  // The file of this folder that the runtime's setting `key` names.
  absl::StatusOr<std::filesystem::path> RuntimeFile(const std::string& key) const;

  // Refuses an empty instruction if the policy reads one.
  absl::Status CheckInstruction(const std::string& instruction) const;

  // Sets `action_kinds` from the words position and delta: one for each action, or one for all.
  absl::Status SetActionKinds(const std::vector<std::string>& kinds);

  std::filesystem::path folder;
  PolicySpec spec;
  std::string runtime;
  std::map<std::string, std::string> runtime_settings;  // the object named after the runtime
  Sampler sampler;
  ActionCoding coding;
  std::vector<ActionKind> action_kinds;  // empty if neither the bundle nor the actions' names say
  std::vector<float> action_low;         // these two are empty if the bundle does not say
  std::vector<float> action_high;
  bool needs_instruction = false;

  // Of the training data. They change no action, so they are not part of the fingerprint.
  ValueRange state_range;
  ValueRange action_range;

  // How far two runs of the policy may differ, in its scaled units. In float32, rounding gives
  // about 1e-6, and one step too few 1e-2 or more.
  float tolerance = 1e-3f;
  TensorFile check;
};

}  // namespace nudge
