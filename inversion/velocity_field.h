#pragma once

#include <Eigen/Core>
#include <span>

#include "absl/status/statusor.h"

namespace nudge {

// A batch: one flattened chunk, or its noise, in each row.
using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// A frozen policy's velocity for a fixed list of encoded observations, its contexts.
class VelocityField {
 public:
  virtual ~VelocityField() = default;

  // Row i is v(x.row(i), t) under context `contexts[i]`. A context may appear several times.
  virtual absl::StatusOr<Matrix> Velocity(std::span<const int> contexts, const Matrix& x,
                                          float t) = 0;
};

}  // namespace nudge
