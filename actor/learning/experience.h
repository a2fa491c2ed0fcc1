#pragma once

#include <span>
#include <vector>

#include "actor/learning/options.h"
#include "domain/policy_spec.h"
#include "domain/target.h"

namespace nudge {

// All that one task has to learn from, as flat row-major arrays that only grow. Noise is kept for
// the real action columns alone, which are the ones that the actor steers.
class Experience {
 public:
  // Noise to imitate.
  struct Examples {
    std::int64_t count = 0;
    std::vector<float> features;
    std::vector<float> noise;
    std::vector<float> weight;  // for each element of the noise
  };

  struct Replay {
    std::int64_t count = 0;
    std::vector<float> features;
    std::vector<float> noise;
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
  // The first `rows` of the noise were recorded. They are taught `delay` rows further on.
  void AddExample(std::span<const float> features, std::span<const float> noise, int rows,
                  int delay = 0);
  void AppendSteered(std::span<const float> noise, std::vector<float>& to) const;

  PolicySpec policy_;
  LearnerOptions options_;
  Examples corrections_;
  Replay replay_;
  std::int64_t episodes_ = 0;
};

}  // namespace nudge
