#include "inversion/anderson.h"

#include <Eigen/Cholesky>
#include <algorithm>

namespace nudge {
namespace {

// Nearly parallel differences would throw the iterate far away. So the least-squares problem is
// regularised, and the correction is limited to a few times the size of the residual.
constexpr float kRidge = 1e-4f;
constexpr float kMaxJumpInResiduals = 3;

}  // namespace

Anderson::Row Anderson::Next(const Row& x, const Row& g) {
  Row residual = g - x;
  Row next = g;
  if (seen_ > 0) {
    if (seen_ == 1) {
      g_differences_.resize(kMemory, g.size());
      residual_differences_.resize(kMemory, g.size());
    }
    g_differences_.row((seen_ - 1) % kMemory) = g - last_g_;
    residual_differences_.row((seen_ - 1) % kMemory) = residual - last_residual_;
    const int used = std::min(seen_, kMemory);
    const auto differences = residual_differences_.topRows(used);
    Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, 0, kMemory, kMemory> gram =
        differences.lazyProduct(differences.transpose());
    gram.diagonal().array() = gram.diagonal().array() * (1 + kRidge) + 1e-20f;
    const Eigen::Matrix<float, Eigen::Dynamic, 1, 0, kMemory> gamma =
        gram.llt().solve(differences.lazyProduct(residual.transpose()));
    const Row jump = gamma.transpose().lazyProduct(g_differences_.topRows(used));
    const float limit = kMaxJumpInResiduals * residual.norm();
    if (jump.allFinite()) next -= jump * std::min(1.0f, limit / (jump.norm() + 1e-20f));
  }
  ++seen_;
  last_g_ = g;
  last_residual_ = std::move(residual);
  return next;
}

}  // namespace nudge
