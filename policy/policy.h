#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "domain/tick.h"
#include "inversion/options.h"
#include "inversion/prefix_options.h"
#include "policy/bundle.h"

namespace nudge {

class PaddedInverter;
class Runtime;
class VelocityField;
struct Encoding;

// Actions to invert, and what the robot saw before the first of them.
struct Demonstrated {
  Observation observation;
  std::vector<float> actions;  // from 1 to `chunk_rows` rows, in the robot's units

  // Optional, for fewer rows than that: Policy::Continuation at the last of them.
  std::vector<float> continuation;

  // Optional: up to `first_row` rows of the actions before these, oldest first.
  std::vector<float> earlier_actions;
};

struct Inverted {
  std::vector<float> features;
  std::vector<float> noise;
  float error = 0;  // round-trip MSE over the given rows, in the policy's scaled units
  int calls = 0;
};

struct Plan {
  std::vector<float> features;
  std::vector<float> noise;  // [horizon, noise_width], as it was decoded
  std::vector<float> chunk;  // [chunk_rows, actions], in the robot's units
  float gap = 0;             // RMS from the committed rows, in the policy's scaled units
  int calls = 0;             // velocity evaluations
  bool fell_back = false;    // the committed rows could not be inverted
};

absl::Status CheckPrefixOptions(const PrefixOptions& options);

// A frozen policy in the robot's units. Any thread may call it.
class Policy {
 public:
  // Decodes the bundle's check file and refuses a runtime that gives other actions. That catches
  // a wrong time direction, step count or scaling, which would otherwise be silent.
  static absl::StatusOr<Policy> Create(Bundle bundle, std::shared_ptr<const Runtime> runtime);

  // For a runtime that cannot be reached yet, and that runs the check itself once it connects.
  static Policy CreateUnchecked(Bundle bundle, std::shared_ptr<const Runtime> runtime) {
    return {std::move(bundle), std::move(runtime)};
  }

  const Bundle& bundle() const { return bundle_; }
  const PolicySpec& spec() const { return bundle_.spec; }

  // From noise [observations, horizon, noise_width] to [observations, chunk_rows, actions].
  absl::StatusOr<std::vector<float>> Decode(std::span<const Observation> observations,
                                            std::span<const float> noise,
                                            const std::string& instruction = {}) const;

  // Encodes the observations once, and decodes them with the noise that each source gives for their
  // features. It has a lower priority than robots' plans.
  using NoiseSource = std::function<absl::StatusOr<std::vector<float>>(std::span<const float>)>;
  absl::StatusOr<std::vector<std::vector<float>>> DecodeEach(
      std::span<const Observation> observations, const std::string& instruction,
      const std::vector<NoiseSource>& sources) const;

  // Encodes the observation once, ahead of other work, and decodes the noise that `choose` gives
  // for its features. With `committed` rows of actions, up to half a chunk, as many rows of
  // that noise are replaced so that the chunk begins with them (inversion/prefix.h).
  using ChooseNoise = std::function<std::vector<float>(std::span<const float> features)>;
  absl::StatusOr<Plan> MakePlan(const Observation& observation, const std::string& instruction,
                                const ChooseNoise& choose, std::span<const float> committed = {},
                                const PrefixOptions& options = {}) const;

  absl::StatusOr<std::vector<float>> Features(const Observation& observation,
                                              const std::string& instruction) const;

  // The velocity field in the policy's own space, with a context for each observation. It must not
  // outlive the policy.
  absl::StatusOr<std::unique_ptr<VelocityField>> Field(std::span<const Observation> observations,
                                                       const std::string& instruction = {}) const;

  // Refuses features that differ by more than rounding and compression would explain.
  absl::Status CompareFeatures(std::span<const float> given, std::span<const float> own) const;

  // Refuses the description of another policy.
  absl::Status CheckSame(const PolicySpec& other) const;

  // The chunk that the policy plans from this observation with zero noise.
  absl::StatusOr<std::vector<float>> Continuation(const Observation& observation,
                                                  const std::string& instruction) const;

  // Finds the noise for each window. policy/inversion_problem.h says how a short window is filled
  // and which actions are masked. Padded columns of the noise hold the same pattern as an actor's.
  absl::StatusOr<std::vector<Inverted>> Invert(std::span<const Demonstrated> windows,
                                               const std::string& instruction = {},
                                               const InversionOptions& options = {}) const;

 private:
  Policy(Bundle bundle, std::shared_ptr<const Runtime> runtime);

  absl::Status Check() const;
  absl::Status CheckInputs(std::span<const Observation> observations,
                           const std::string& instruction) const;
  absl::StatusOr<std::vector<float>> DecodeEncoded(const Encoding& encoding,
                                                   std::span<const Observation> observations,
                                                   std::span<const float> noise) const;
  absl::StatusOr<std::vector<Inverted>> InvertBatch(std::span<const Demonstrated> windows,
                                                    const std::string& instruction,
                                                    const InversionOptions& options) const;

  Bundle bundle_;
  std::shared_ptr<const Runtime> runtime_;
  std::shared_ptr<PaddedInverter> padded_;  // null if the noise has no padding
};

}  // namespace nudge
