// How far apart two states are, for the teacher and the critics.
//
// Most of a camera policy's features say nothing about the task. So half of the squared distance is
// between the standardised features x, and half between the actions that a linear fit P predicts:
//
//   e(s) = [x / √(2 Var x),  x P / √(2 Var x P)]
#pragma once

#include "actor/learning/experience.h"
#include "actor/learning/network.h"

namespace nudge {

// Standardises features as the actor file does.
struct InputScaling {
  // From all the features in `experience`. A feature that never varied gets a gain of zero.
  static InputScaling Fit(const Experience& experience);

  // From features [rows, features] on the CPU.
  at::Tensor Apply(const at::Tensor& features) const;

  at::Tensor mean;
  at::Tensor gain;
  at::Tensor deviation;
};

class Embedding {
 public:
  Embedding(const Experience& experience, const LearnerOptions& options);

  const InputScaling& scaling() const { return scaling_; }

  at::Tensor Of(const at::Tensor& features) const;
  at::Tensor Of(const Experience::Examples& set, const at::Tensor& rows) const {
    return Of(RowsOf(set.features, set.count, rows));
  }

 private:
  InputScaling scaling_;
  float unit_;             // of the standardised features
  at::Tensor projection_;  // undefined while nothing about the actions can be predicted
};

}  // namespace nudge
