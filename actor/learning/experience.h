#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "actor/learning/options.h"
#include "domain/policy_spec.h"
#include "domain/target.h"

namespace nudge {

// What one task has to learn from, as flat row-major arrays, oldest first. Noise is kept for the
// real action columns alone, which are the ones that the actor steers.
class Experience {
 public:
  // Noise at states.
  struct Examples {
    std::int64_t added = 0;  // ever, with those that were dropped to bound the memory
    std::int64_t count = 0;
    std::vector<float> features;
    std::vector<float> noise;
    std::vector<float> weight;  // how far it is worth imitating, before its outcome is counted
    std::vector<float> earned;  // the return that followed; NaN while its outcome is unknown
  };

  // Every executed chunk. Only the robot's own, when no takeover cut them short, have a weight.
  struct Replay : Examples {
    std::vector<float> reward;
    std::vector<float> discount;
    std::vector<float> next_features;
    // Bounds on any value: of the discounted returns that were seen, and zero.
    float lowest_return = 0;
    float highest_return = 0;
  };

  Experience(PolicySpec policy, const LearnerOptions& options)
      : policy_(std::move(policy)), options_(options) {}

  // Corrections come as they are inverted, before their episode has ended.
  void AddCorrection(const NoiseTarget& target);
  void AddEpisode(const Episode& episode);

  const Examples& corrections() const { return corrections_; }
  const Replay& replay() const { return replay_; }
  std::int64_t episodes() const { return episodes_; }

 private:
  // The noise is taught `delay` rows further on.
  void Add(std::span<const float> features, std::span<const float> noise, int delay, float weight,
           float earned, Examples& to) const;
  float RecordedShare(int rows) const;
  float OwnWeight(std::span<const float> noise) const;
  void Trim();

  PolicySpec policy_;
  LearnerOptions options_;
  Examples corrections_;
  Replay replay_;
  std::int64_t episodes_ = 0;

  // From a correction's hash to its place among all that were added, until its episode ends.
  std::unordered_multimap<std::size_t, std::int64_t> awaiting_outcome_;
};

}  // namespace nudge
