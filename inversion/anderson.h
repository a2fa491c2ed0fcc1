#pragma once

#include "inversion/velocity_field.h"

namespace nudge {

// Anderson acceleration of one fixed point x = g(x). With residuals r = g(x) − x, and ΔG and ΔR
// the last few differences of g and r, the next iterate is
//
//   g − ΔGᵀγ,   γ = argmin ‖r − ΔRᵀγ‖
//
// which also converges where g is not a contraction.
class Anderson {
 public:
  using Row = Eigen::RowVectorXf;

  Row Next(const Row& x, const Row& g);

 private:
  static constexpr int kMemory = 5;

  int seen_ = 0;
  Row last_g_;
  Row last_residual_;
  Matrix g_differences_;
  Matrix residual_differences_;
};

}  // namespace nudge
