// The one way in which the actor is updated: regression to noise that is wanted at some inputs.
#pragma once

#include <stop_token>

#include "actor/learning/network.h"

namespace nudge {

inline constexpr int kActorWidth = 256;  // of both hidden layers
inline constexpr int kBatch = 128;

// Updates `first` to `last` of a round of `updates`. The rate falls to zero over the round, so that
// its result is not a noisy last step.
struct UpdateRange {
  int first;
  int last;
  int updates;
};

// Minimises the Huber loss on rows that are in random order.
void Regress(Network& actor, const at::Tensor& inputs, const at::Tensor& noise, UpdateRange range,
             float rate, const std::stop_token& stop);

}  // namespace nudge
