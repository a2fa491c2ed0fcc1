#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include "absl/status/statusor.h"
#include "actor/learning/experience.h"
#include "domain/tensor_file.h"

namespace nudge {

// Makes LibTorch compute on the calling thread alone. Its own pool spins, and would take the cores
// that robots' streams need. Call it on each thread that uses LibTorch.
void UseOneTorchThread();

// Trains one task's actor. For one thread at a time; LibTorch stays behind this header.
class Learner {
 public:
  // Carries on from `state`, which Save gave, or starts anew if that is empty.
  static absl::StatusOr<std::unique_ptr<Learner>> Create(const PolicySpec& policy,
                                                         const LearnerOptions& options,
                                                         const std::string& state = {});
  virtual ~Learner() = default;

  // Each runs one round if `experience` has something new for it, and says whether it did. A round
  // of Q-learning takes in new corrections too, unless it is to learn from reward alone and not
  // `imitate`. After a failure, which includes divergence and a stop, the learner is of no further
  // use: make another from the last saved state.
  virtual absl::StatusOr<bool> Imitate(const Experience& experience,
                                       const std::stop_token& stop = {}) = 0;
  virtual absl::StatusOr<bool> Reinforce(const Experience& experience,
                                         const std::stop_token& stop = {}, bool imitate = true) = 0;

  // Whether Reinforce would run a round that leaves Imitate nothing to do.
  virtual bool ReinforceWouldImitate(const Experience& experience) const = 0;

  // The tensors of the actor file, after a round.
  virtual TensorFile ActorTensors() const = 0;

  virtual std::string Save() const = 0;
};

}  // namespace nudge
