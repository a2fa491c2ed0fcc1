// Q-learning with a quadratic advantage, as in Gu et al.'s normalised advantage functions:
//
//   Q(s, z) = V(s) − ‖u(z) − u*(s)‖² / 2η + constant
//
// u(z) is how far the noise is from the teacher's, averaged over its rows, in units of the
// exploration's deviation. Q is largest at u*, so that is where the actor is sent.
//
// V is a pair of kernel regressions on discounted returns. Each is fitted to every other episode
// and judges the rest, so no episode is measured against its own outcome.
//
// A chunk that ran with u = m + ε, where m is the actor's mean and ε its exploration, has an
// advantage A ≈ ε · (u* − m) / η. That is linear in u*, which therefore has a closed form too: the
// kernel regression of ηA + ε · m under the kernel k(s, s') ε · ε'.
#pragma once

#include <optional>

#include "actor/learning/embedding.h"
#include "actor/learning/kernel.h"

namespace nudge {

class Critics {
 public:
  // Whether there are enough transitions, and any reward among them.
  static bool CanJudge(const Experience::Replay& replay);

  // Only if they CanJudge. The arguments must outlive the critics.
  Critics(const Experience& experience, const Embedding& embedding, const LearnerOptions& options,
          at::Generator& random);

  // Their mean squared error, as a share of the returns' variance.
  float loss() const { return loss_; }

  // For these rows of the replay, how far the return was above V, in units of its usual miss.
  at::Tensor Advantages(const at::Tensor& rows) const;

  // u* in units of noise, with a column for each action. It is empty with too little exploration.
  // `teacher` gives the noise from which u is measured.
  std::optional<KernelRegression> FitBestShift(const KernelRegression& teacher) const;

 private:
  at::Tensor Values(const at::Tensor& rows) const;

  // Generalised advantage estimates for ascending rows, scaled to a deviation of 1.
  at::Tensor TemporalDifferences(const std::vector<std::int64_t>& rows) const;

  bool Continues(std::int64_t row) const;

  const Experience::Replay& replay_;
  const PolicySpec& policy_;
  const Embedding& embedding_;
  const LearnerOptions& options_;
  std::vector<float> reward_;    // discounted to its transition's start
  std::vector<float> discount_;  // of the next transition's value
  std::vector<float> return_;
  std::vector<float> fold_;  // 0 or 1
  float floor_ = 0;          // V far from all that was seen
  std::array<KernelRegression, 2> values_;
  float usual_miss_ = 1;
  float loss_ = 1;
};

}  // namespace nudge
