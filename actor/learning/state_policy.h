#pragma once

#include "actor/learning/flow.h"
#include "actor/learning/network.h"

namespace nudge {

// Runs a flow at made-up states. Every tensor is on the CPU, with a row for each state. Chunks are
// in the policy's scaled units, and one that overflows is huge but finite.
class StatePolicy {
 public:
  StatePolicy(Flow flow, int horizon, int actions)
      : flow_(std::move(flow)), horizon_(horizon), actions_(actions) {}

  at::Tensor Decode(const at::Tensor& states, const at::Tensor& noise) const;

  // About the mean chunk, for one call: a single step all the way from zero noise.
  at::Tensor Guess(const at::Tensor& states) const;

  // The noise that gives at `to` the chunk that `noise` gives at `from`.
  at::Tensor TransferNoise(const at::Tensor& noise, const at::Tensor& from,
                           const at::Tensor& to) const;

  // Each action's mean over the first half of each chunk.
  at::Tensor MeanAction(const at::Tensor& chunks) const;

 private:
  Flow flow_;
  int horizon_;
  int actions_;
};

}  // namespace nudge
