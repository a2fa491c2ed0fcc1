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
  // Pairs of features and noise.
  struct Examples {
    std::int64_t added = 0;  // in total, including those that were dropped to bound the memory
    std::int64_t count = 0;
    std::vector<float> features;
    std::vector<float> noise;
    std::vector<float> weight;  // as a training example, before the critics adjust it

    std::int64_t dropped() const { return added - count; }
  };

  struct Corrections : Examples {
    std::vector<std::int64_t> id;       // ascending
    std::vector<std::int64_t> episode;  // its number

    // The transition in which each correction begins, as an index among all that were ever added.
    // It is -1 while the episode's outcome is unknown.
    std::vector<std::int64_t> transition;
  };

  // The replay buffer: every executed chunk of the episodes that have an outcome (transitions.h).
  // A chunk has a weight only if an actor chose it and no takeover came just after it.
  struct Replay : Examples {
    struct Step {
      std::int64_t episode = 0;  // counted as they were added
      std::int64_t ticks = 0;
      float reward = 0;
      bool interrupted = false;
    };
    std::vector<Step> steps;
    std::vector<float> exploration;
    std::vector<float> action;
  };

  Experience(PolicySpec policy, const LearnerOptions& options)
      : policy_(std::move(policy)), most_bytes_(options.most_bytes) {}

  // About as many corrections as it can hold.
  std::int64_t capacity() const {
    return static_cast<std::int64_t>(most_bytes_ / sizeof(float)) /
           (policy_.feature_size + policy_.chunk_size());
  }

  // Corrections come as they are inverted, before their episode has ended.
  void AddCorrection(const NoiseTarget& target);
  void AddEpisode(const Episode& episode);

  const PolicySpec& policy() const { return policy_; }
  const Corrections& corrections() const { return corrections_; }
  const Replay& replay() const { return replay_; }
  std::int64_t episodes() const { return episodes_; }

 private:
  // Empty noise stands for zeros.
  void Add(std::span<const float> features, std::span<const float> noise, float weight,
           Examples& to) const;

  PolicySpec policy_;
  std::size_t most_bytes_;
  Corrections corrections_;
  Replay replay_;
  std::int64_t episodes_ = 0;

  // From a correction's hash to its place among all that were added, until its episode ends.
  std::unordered_multimap<std::size_t, std::int64_t> awaiting_outcome_;
};

}  // namespace nudge
