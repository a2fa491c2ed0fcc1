#pragma once

#include <array>
#include <stop_token>

#include "actor/learning/regression.h"

namespace nudge {

// The replay on the device, with scaled inputs and with rewards scaled so that values span 1.
struct ScaledReplay {
  at::Tensor inputs;
  at::Tensor noise;
  at::Tensor reward;
  at::Tensor discount;
  at::Tensor next_inputs;
  float lowest_value;
  float highest_value;
};

// Twin critics Q(s, z) over features and noise, each with a target network that trails it.
class Critics {
 public:
  Critics(int features, int noise, const LearnerOptions& options, at::TensorOptions hidden,
          at::Generator& random);

  // Temporal-difference updates towards
  //
  //   y = r + discount · min(Q'₁, Q'₂)(s', z'),   z' drawn from the actor at s'
  //
  // with y clipped to the returns that were seen, so an overestimate cannot feed on itself.
  void Fit(const ScaledReplay& replay, Network& actor, int updates, at::Generator& random,
           const std::stop_token& stop);

  // The noise, moved up the critics' slope within the trust region. Where the two disagree about a
  // direction it does not move.
  at::Tensor Improve(const at::Tensor& inputs, const at::Tensor& noise, at::Generator& random);

  void Save(TensorFile& file) const;
  absl::Status Restore(const TensorFile& file);
  bool IsFinite() const { return critics_[0].IsFinite() && critics_[1].IsFinite(); }

 private:
  at::Tensor Explore(const at::Tensor& mean, at::Generator& random) const;

  LearnerOptions options_;
  std::array<Network, 2> critics_;
  std::array<Network, 2> targets_;
};

}  // namespace nudge
