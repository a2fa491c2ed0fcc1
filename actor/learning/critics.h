// Q-learning with a quadratic advantage, as in Gu et al.'s normalised advantage functions:
//
//   Q(s, z) = V(s) − ‖u(z) − u*(s)‖² / 2η + constant
//
// u(z) is the difference between the noise z and the teacher's, averaged over the rows, in units of
// ExplorationDeviation. Q is largest at u*, so the teacher's noise is shifted by u*.
//
// V is fitted to the discounted returns of the executed chunks,
//
//   G[i] = γ[i] (r[i] + c[i] G[i + 1]),   γ[i] = exp(−ticks[i] / T)
//
// where T is 0.6 average episodes, and c[i] is 0.7 if a takeover came next and otherwise 1. V is a
// pair of kernel regressions. One is fitted to the even episodes and evaluates the odd ones, and
// the other does the reverse, so no episode is measured against its own outcome.
//
// A chunk that ran with u = m + ε, where m is the actor's mean and ε is the exploration offset, has
// an advantage A ≈ ε · (u* − m) / η. That is linear in u*, so u* has a closed form too: it is the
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

  // Call it only if CanJudge is true. The arguments must outlive the critics.
  Critics(const Experience& experience, const Embedding& embedding, const LearnerOptions& options,
          at::Generator& random);

  // The mean squared error of V, divided by the variance of the returns.
  float loss() const { return loss_; }

  // G − V for these rows of the replay, divided by the RMS error of V.
  at::Tensor Advantages(const at::Tensor& rows) const;

  // Fits u* in units of noise, with a column for each action. Returns nothing if too few chunks
  // explored. `teacher` gives the noise from which u is measured.
  std::optional<KernelRegression> FitBestShift(const KernelRegression& teacher) const;

 private:
  at::Tensor Values(const at::Tensor& rows) const;

  // Generalised advantage estimates for ascending rows, standardised to mean 0 and deviation 1:
  //
  //   A[i] = γ[i] (r[i] + c[i] (V[i + 1] + λ A[i + 1])) − V[i]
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
  float floor_ = 0;          // the lowest return, at most 0; V falls to it far from the data
  std::array<KernelRegression, 2> values_;
  float usual_miss_ = 1;
  float loss_ = 1;
};

}  // namespace nudge
