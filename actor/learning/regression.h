// The one way in which the actor is updated. SFT regresses to corrections; Q-learning adds
// examples of its own.
#pragma once

#include <stop_token>
#include <vector>

#include "actor/learning/experience.h"
#include "actor/learning/network.h"

namespace nudge {

// Standardises features as the actor file does.
struct InputScaling {
  // From all the features in `experience`. A feature that never varied gets a gain of zero.
  static InputScaling Fit(const Experience& experience);

  // Gives [rows, features] on the device.
  at::Tensor Apply(std::span<const float> features, std::int64_t rows, at::Device device) const;

  at::Tensor mean;
  at::Tensor gain;
};

// Scaled inputs, the noise wanted for them, and a weight for each of its elements.
struct ExampleSet {
  at::Tensor inputs;
  at::Tensor noise;
  at::Tensor weight;
};

// `count` row numbers below `rows`, on the device of `like`.
at::Tensor DrawRows(const at::Tensor& like, std::int64_t count, at::Generator& random);

// Minimises the weighted Huber loss. Each set has an equal share of every batch, however
// large it is, and the rate falls to zero so that the result is not a noisy last step.
void Regress(Network& actor, const std::vector<ExampleSet>& sets, int updates,
             const LearnerOptions& options, at::Generator& random, const std::stop_token& stop);

}  // namespace nudge
