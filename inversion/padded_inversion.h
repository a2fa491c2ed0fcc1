// Inverts chunks whose rows are `width` columns of actions and then padding, to `noise_width`.
//
// The padding is known at the noise end, where it is what an actor emits (domain/padding_noise.h),
// but unknown at the action end. It does not flow to zero, because LeRobot leaves it out of the
// training loss. So the real columns are solved with the padding held on a recorded path. The
// decode that measures the error records a better path, and the solve is repeated while that helps.
//
// The path hardly differs between windows, so each batch starts from that of the previous batch.
#pragma once

#include <map>

#include "domain/mutex.h"
#include "inversion/invert.h"

namespace nudge {

// For one policy. Any thread may call it.
class PaddedInverter {
 public:
  // A wide chunk at each of the sampler's times.
  using Path = std::map<float, Eigen::RowVectorXf>;

  PaddedInverter(int width, int noise_width) : width_(width), noise_width_(noise_width) {}

  // The problem has the real columns only, and the result's noise is wide.
  absl::StatusOr<Inversion> Invert(const Sampler& sampler, VelocityField& field,
                                   const InversionProblem& problem,
                                   const InversionOptions& options);

 private:
  const int width_;
  const int noise_width_;
  Mutex mutex_;
  Path last_path_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace nudge
