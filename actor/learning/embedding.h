// Maps features to the low-dimensional states on which the teacher, the critics and the actor work.
//
// Most of a camera policy's features say nothing about the task. So half of the squared distance
// between two states is along the principal axes B of the standardised features x, and half is
// between the actions that a linear fit P predicts:
//
//   e(s) = [x B / √(2 Var x B),  x P / √(2 Var x P)]
#pragma once

#include <ATen/core/Generator.h>

#include "actor/learning/experience.h"
#include "actor/learning/tensors.h"

namespace nudge {

// Standardises features as the actor file does.
struct InputScaling {
  // A column that never varied gets a gain of zero.
  static InputScaling Fit(const at::Tensor& rows);

  at::Tensor Apply(const at::Tensor& rows) const;

  at::Tensor mean;
  at::Tensor gain;
};

// For one round, on one thread.
class Embedding {
 public:
  // `experience` must not be empty, and must outlive the embedding unchanged.
  Embedding(const Experience& experience, const LearnerOptions& options, at::Generator& random);

  const InputScaling& scaling() const { return scaling_; }

  // From standardised features to states: [features, size].
  const at::Tensor& projection() const { return projection_; }

  // Each row is embedded the first time that it is asked for.
  at::Tensor OfCorrections(const at::Tensor& rows) const { return Of(corrections_, rows); }
  at::Tensor OfReplay(const at::Tensor& rows) const { return Of(replay_, rows); }

 private:
  struct Cache {
    const Experience::Examples& set;
    at::Tensor states;
    at::Tensor missing;
  };

  at::Tensor Of(const Cache& cache, const at::Tensor& rows) const;

  InputScaling scaling_;
  at::Tensor projection_;
  Cache corrections_;
  Cache replay_;
};

}  // namespace nudge
