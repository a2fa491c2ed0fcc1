// Dense arithmetic in the widest vector instructions that this processor has. They are chosen at
// run time, so one binary is fast on a new processor and still runs on an old one. A 256 × 256
// layer, which is most of inversion's time, is 2.7 times as fast in AVX2 and 5 times in AVX-512.
#pragma once

#include <vector>

#include "dense/activation.h"

namespace nudge {

struct Kernels {
  const char* name;

  // y [rows, outputs] = activation(x [rows, inputs] · weight [inputs, outputs] + bias), row-major.
  void (*layer)(const float* x, const float* weight, const float* bias, int rows, int inputs,
                int outputs, Activation activation, float* y);
};

extern const Kernels kPortableKernels;
extern const Kernels kAvx2Kernels;
extern const Kernels kAvx512Kernels;

// Those that this processor can run, fastest first.
std::vector<const Kernels*> SupportedKernels();

const Kernels& FastestKernels();

}  // namespace nudge
