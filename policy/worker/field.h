#pragma once

#include <map>
#include <optional>
#include <vector>

#include "domain/policy_spec.h"
#include "policy/worker/pool.h"

namespace nudge {

// A velocity field whose observations are each encoded on one worker. It keeps the observations, so
// that it can encode them again and carry on if a cache entry or a whole worker is lost.
class WorkerField : public VelocityField {
 public:
  WorkerField(WorkerSource& workers, const PolicySpec& policy, std::function<bool()> give_up,
              std::span<const Observation> observations, std::string instruction, bool urgent);

  // Shares the observations among the workers, and returns their features.
  absl::StatusOr<Matrix> Encode();

  absl::StatusOr<Matrix> Velocity(std::span<const int> contexts, const Matrix& x,
                                  float t) override {
    return Flow(contexts, x, t);
  }

  // The velocity at time `t`, or without one a whole decode.
  absl::StatusOr<Matrix> Flow(std::span<const int> contexts, const Matrix& x,
                              std::optional<float> t);

 private:
  using Link = WorkerSource::Link;

  struct Context {
    Observation observation;
    Link link;  // null while it is not encoded
    std::uint64_t handle = 0;
  };

  // Each returns OK if it lost a worker or a handle, and leaves that work for the next round.
  absl::Status EncodeRound(std::span<const int> contexts);
  absl::Status FlowRound(std::span<const int> contexts, const Matrix& x, std::optional<float> t,
                         std::vector<int>& rows_left, Matrix& result);
  absl::Status Recover(const Link& link, const absl::Status& failure);

  absl::Status EncodeMissing(std::span<const int> contexts);

  WorkerSource& workers_;
  const std::function<bool()> give_up_;
  const std::string instruction_;
  const bool urgent_;
  std::vector<Context> contexts_;
  Matrix features_;
  int losses_ = 0;  // since the last whole answer
};

}  // namespace nudge
