#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "domain/tick.h"
#include "inversion/options.h"
#include "policy/bundle.h"

namespace nudge {

class Runtime;

// Actions to invert, and what the robot saw before the first of them.
struct Demonstrated {
  Observation observation;
  std::vector<float> actions;  // from 1 to `horizon` rows, in the robot's units
};

struct Inverted {
  std::vector<float> features;
  std::vector<float> noise;
  float error = 0;  // round-trip MSE over the given rows, in the policy's scaled units
  int calls = 0;
};

// A frozen policy in the robot's units. Immutable, so any thread may call it.
class Policy {
 public:
  // Decodes the bundle's check file and refuses a runtime that gives other actions. That catches
  // a wrong time direction, step count or scaling, which would otherwise be silent.
  static absl::StatusOr<Policy> Create(Bundle bundle, std::shared_ptr<const Runtime> runtime);

  const Bundle& bundle() const { return bundle_; }
  const PolicySpec& spec() const { return bundle_.spec; }

  // From noise [observations, horizon, noise_width] to actions [observations, horizon, actions].
  absl::StatusOr<std::vector<float>> Decode(std::span<const Observation> observations,
                                            std::span<const float> noise,
                                            const std::string& instruction = {}) const;

  // A short window is filled with its last row, and the filled rows are masked in the error.
  absl::StatusOr<std::vector<Inverted>> Invert(std::span<const Demonstrated> windows,
                                               const std::string& instruction = {},
                                               const InversionOptions& options = {}) const;

 private:
  Policy(Bundle bundle, std::shared_ptr<const Runtime> runtime)
      : bundle_(std::move(bundle)), runtime_(std::move(runtime)) {}

  absl::Status Check() const;

  Bundle bundle_;
  std::shared_ptr<const Runtime> runtime_;
};

}  // namespace nudge
