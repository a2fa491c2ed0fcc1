#pragma once

#include <span>
#include <vector>

#include "inversion/invert.h"

namespace nudge {

// For each row of a problem, the best noise that has been tried. Every candidate is judged the
// same way: bounded, decoded in full, and compared with the actions under the mask.
class Candidates {
 public:
  Candidates(Decoder decode, const InversionProblem& problem);

  // Row i of `noise` is a candidate for row `rows[i]`. Says which of them were better.
  absl::StatusOr<std::vector<bool>> Try(std::span<const int> rows, const Matrix& noise);

  // The rows whose best error is over `error`.
  std::vector<int> WorseThan(float error) const;

  const Matrix& noise() const { return noise_; }
  const std::vector<float>& error() const { return error_; }

  // The remaining error, (actions − decoded) · mask. It is zero where the noise is at its bound
  // and would have to move past it.
  Eigen::RowVectorXf Shortfall(int row) const;

 private:
  Decoder decode_;
  const Matrix& actions_;
  Matrix mask_;
  Matrix noise_;
  Matrix shortfall_;
  std::vector<float> error_;
};

}  // namespace nudge
