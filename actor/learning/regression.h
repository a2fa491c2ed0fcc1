// The one way in which the actor is updated: regression to noise that is wanted at some inputs.
#pragma once

#include <stop_token>

#include "actor/learning/experience.h"
#include "actor/learning/network.h"

namespace nudge {

// Standardises features as the actor file does.
struct InputScaling {
  // From all the features in `experience`. A feature that never varied gets a gain of zero.
  static InputScaling Fit(const Experience& experience);

  // As the actor file has it. One that was never fitted saves nothing, and is restored so.
  void Save(TensorFile& file) const;
  static InputScaling Restore(const TensorFile& file, int features);

  // From features [rows, features] on the CPU.
  at::Tensor Apply(const at::Tensor& features) const;

  at::Tensor mean;
  at::Tensor gain;
  at::Tensor deviation;
};

// The numbers of `count` rows of `all`, drawn with replacement.
at::Tensor DrawIndices(const at::Tensor& all, std::int64_t count, at::Generator& random);

// Updates `first` to `last` of a round of `updates`. The rate falls to zero over the round, so that
// its result is not a noisy last step.
struct UpdateRange {
  int first;
  int last;
  int updates;
};

// Minimises the Huber loss on rows that are in random order.
void Regress(Network& actor, const at::Tensor& inputs, const at::Tensor& noise, UpdateRange range,
             const LearnerOptions& options, const std::stop_token& stop);

}  // namespace nudge
