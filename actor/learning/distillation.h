// Trains the actor's network to reproduce the teacher at sampled states, which are called probes.
//
// Each hidden ReLU is initialised to switch on between two of the probes. Adam then trains the
// hidden layers on the noise's leading principal components, and the last layer is the
// least-squares solution for all of the noise. That takes a fifth of the updates that Adam alone
// would need, so every round can start from scratch and an actor depends only on the stored data.
#pragma once

#include <ATen/core/Generator.h>

#include "actor/learning/network.h"

namespace nudge {

// The states that the teacher labels, in random order.
struct Probes {
  at::Tensor states;
  at::Tensor weight;  // [rows, 1]: lower for probes that are far from the data
};

// Samples probes at and around the states that were `seen`. A few lie far from them, so that the
// actor falls to zero noise there as the teacher does. With seen states a, b and c, uniform u and
// v in [0, 1], and the states' standard deviations σ:
//
//   probe = a + u² (b − c) + reach · σ · N(0, I),   reach = 4 v⁸,   weight = 1 / (1 + reach)
Probes DrawProbes(const at::Tensor& seen, at::Generator& random);

// Fits layers that map a state to its noise, given the teacher's `noise` at the probes.
Layers Distil(const Probes& probes, const at::Tensor& noise, at::Generator& random);

}  // namespace nudge
