// Fits the actor to the teacher.
//
// Each hidden unit starts with its kink between two of the probes. Adam then shapes the hidden
// layers for the noise's leading principal components, and the last layer is the least-squares
// solution for all of the noise. That takes a fifth of the updates that Adam alone would need, so
// every round can start anew, and an actor depends on nothing but the stored data.
#pragma once

#include <ATen/core/Generator.h>

#include "actor/learning/network.h"

namespace nudge {

// States at which the teacher is asked, in random order.
struct Probes {
  at::Tensor states;
  at::Tensor weight;  // [rows, 1]: less for those that are far from all that was seen
};

// At and around the states that were `seen`. A few are far out, so that the actor falls to zero
// noise there as the teacher does.
Probes DrawProbes(const at::Tensor& seen, at::Generator& random);

// Layers from a state to its noise, given the `noise` that is wanted at the probes.
Layers Distil(const Probes& probes, const at::Tensor& noise, at::Generator& random);

}  // namespace nudge
