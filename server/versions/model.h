// The one statistical model of how well a task's versions do. docs/method.md explains it to users.
//
// Each version has an unknown success rate p. An episode scores y = 1 for an unaided success, 0 for
// a failure, and 0.7 · (1 − h)⁶ for a success in which the operator drove a share h of the ticks.
// Its likelihood is p^y · (1 − p)^(1 − y).
//
// Zero noise, each ticket and the first learned version have a uniform prior, and the frozen policy
// starts one success ahead. From one learned version to the next, the rate takes one step for each
// episode that the learner saw in between:
//
//   p' = p + N(kGain, kStep²),   or with the chance kJump a new uniform draw, as in a collapse
//
// So neighbours share their evidence. Rates lie on a grid, and the forward-backward algorithm for
// hidden Markov models gives each version's exact posterior.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "domain/reports.h"

namespace nudge {

// A distribution of a success rate.
class Belief {
 public:
  static constexpr int kRates = 32;
  using Weights = std::array<double, kRates>;

  // Uniform.
  Belief() { weights_.fill(1.0 / kRates); }

  // From weights that need not add up to 1.
  explicit Belief(const Weights& weights);

  static double Rate(int index) { return (index + 0.5) / kRates; }
  const Weights& weights() const { return weights_; }

  double Mean() const;
  double Deviation() const;

  // The chance that this rate is more than `margin` below an independent other.
  double ChanceBelow(const Belief& other, double margin) const;

 private:
  Weights weights_;
};

// The posterior of each of a task's versions, which are given oldest first. A learned version that
// has not run gets the prediction from the last one that has.
std::vector<Belief> Posteriors(std::span<const VersionSummary> versions);

}  // namespace nudge
