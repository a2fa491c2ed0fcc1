#include "server/versions/model.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace nudge {
namespace {

using Weights = Belief::Weights;
constexpr int kRates = Belief::kRates;

// The highest score for a success with a takeover. A very brief takeover may have been unnecessary.
constexpr double kHelpedCredit = 0.7;

// The burden of proof is on every other version, so the frozen policy starts with these successes.
constexpr double kHeadStart = 1;

// How the success rate changes in one step of learning: a mean gain, a standard deviation, and a
// chance of jumping to any rate. Training on more corrections usually improves it a little.
constexpr double kGain = 0.015;
constexpr double kStep = 0.04;
constexpr double kJump = 0.02;

// More steps than this count as this many, since little is then known about the next version
// anyway.
constexpr int kMostSteps = 16;

using Transitions = std::array<Weights, kRates>;  // the chance of each next rate, given each rate

Belief StepForward(const Belief& belief, const Transitions& transitions) {
  Weights next{};
  for (int from = 0; from < kRates; ++from) {
    for (int to = 0; to < kRates; ++to) next[to] += belief.weights()[from] * transitions[from][to];
  }
  return Belief(next);
}

// The backward step: turns the likelihood of later episodes given one version's rate into their
// likelihood given the previous version's rate.
Belief StepBackward(const Belief& later, const Transitions& transitions) {
  Weights earlier{};
  std::ranges::transform(transitions, earlier.begin(), [&](const Weights& next) {
    return std::transform_reduce(next.begin(), next.end(), later.weights().begin(), 0.0);
  });
  return Belief(earlier);
}

Transitions OneStep() {
  Transitions rows{};
  for (int from = 0; from < kRates; ++from) {
    for (int to = 0; to < kRates; ++to) {
      const double deviations = (Belief::Rate(to) - Belief::Rate(from) - kGain) / kStep;
      rows[from][to] = std::exp(-deviations * deviations / 2);
    }
    rows[from] = Belief(rows[from]).weights();
    for (double& chance : rows[from]) chance = (1 - kJump) * chance + kJump / kRates;
  }
  return rows;
}

// There is a step for each episode that the learner saw between the two, and at least one.
const Transitions& Between(const VersionSummary& earlier, const VersionSummary& later) {
  static const std::vector<Transitions> powers = [] {
    std::vector<Transitions> all = {OneStep()};
    while (std::ssize(all) < kMostSteps) {
      Transitions next = all.back();
      for (Weights& row : next) row = StepForward(Belief(row), all.front()).weights();
      all.push_back(next);
    }
    return all;
  }();
  return powers[std::clamp<std::int64_t>(later.episodes_seen - earlier.episodes_seen, 1,
                                         kMostSteps) -
                1];
}

Belief Product(const Belief& one, const Belief& other) {
  Weights product{};
  std::ranges::transform(one.weights(), other.weights(), product.begin(), std::multiplies());
  return Belief(product);
}

Belief Likelihood(double successes, double failures) {
  static const Weights log_rates = [] {
    Weights logs{};
    for (int i = 0; i < kRates; ++i) logs[i] = std::log(Belief::Rate(i));
    return logs;
  }();
  Weights weights{};
  for (int i = 0; i < kRates; ++i) {
    weights[i] = successes * log_rates[i] + failures * log_rates[kRates - 1 - i];
  }
  const double largest = std::ranges::max(weights);
  for (double& weight : weights) weight = std::exp(weight - largest);
  return Belief(weights);
}

Belief Likelihood(const VersionSummary& version) {
  const auto episodes = static_cast<double>(version.episodes);
  const auto unaided = static_cast<double>(version.successes);
  const double helped = std::max(0.0, version.near_autonomy * episodes - unaided);
  const double score = unaided + kHelpedCredit * helped;
  return Likelihood(score, episodes - score);
}

}  // namespace

Belief::Belief(const Weights& weights) : weights_(weights) {
  const double scale = 1 / std::reduce(weights.begin(), weights.end());
  for (double& weight : weights_) weight *= scale;
}

double Belief::Mean() const {
  double mean = 0;
  for (int i = 0; i < kRates; ++i) mean += weights_[i] * Rate(i);
  return mean;
}

double Belief::Deviation() const {
  const double mean = Mean();
  double variance = 0;
  for (int i = 0; i < kRates; ++i) variance += weights_[i] * (Rate(i) - mean) * (Rate(i) - mean);
  return std::sqrt(variance);
}

double Belief::ChanceBelow(const Belief& other, double margin) const {
  double chance = 0;
  double below = 0;
  for (int i = 0, own = 0; i < kRates; ++i) {
    while (own < kRates && Rate(own) < Rate(i) - margin) below += weights_[own++];
    chance += other.weights_[i] * below;
  }
  return chance;
}

std::vector<Belief> Posteriors(std::span<const VersionSummary> versions) {
  std::vector<Belief> beliefs;
  beliefs.reserve(versions.size());
  struct Tried {
    std::size_t place;
    Belief likelihood;
  };
  std::vector<Tried> tried;  // the learned versions that have run
  for (const VersionSummary& version : versions) {
    Belief belief;
    if (version.number == 0) belief = Likelihood(kHeadStart, 0);
    if (IsLearned(version) && !tried.empty()) {
      const std::size_t last = tried.back().place;
      belief = StepForward(beliefs[last], Between(versions[last], version));
    }
    if (version.episodes > 0) {
      const Belief likelihood = Likelihood(version);
      belief = Product(belief, likelihood);
      if (IsLearned(version)) tried.push_back({beliefs.size(), likelihood});
    }
    beliefs.push_back(belief);
  }
  Belief later;  // what the episodes of later versions say
  for (std::size_t i = tried.size(); i-- > 1;) {
    const std::size_t before = tried[i - 1].place;
    later = StepBackward(Product(tried[i].likelihood, later),
                         Between(versions[before], versions[tried[i].place]));
    beliefs[before] = Product(beliefs[before], later);
  }
  return beliefs;
}

}  // namespace nudge
