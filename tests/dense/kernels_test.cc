#include "dense/kernels.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

namespace nudge {
namespace {

double Activate(Activation activation, double x) {
  if (activation == Activation::kRelu) return std::max(0.0, x);
  if (activation == Activation::kGelu) return x / 2 * (1 + std::erf(x / std::sqrt(2.0)));
  if (activation == Activation::kSilu) return x / (1 + std::exp(-x));
  return activation == Activation::kTanh ? std::tanh(x) : x;
}

TEST(Kernels, EveryInstructionSetAgreesWithPlainLoops) {
  std::mt19937 random(1);
  const auto draw = [&](int count) {
    std::vector<float> values(count);
    for (float& value : values) value = std::normal_distribution<float>()(random);
    return values;
  };
  for (const Kernels* kernels : SupportedKernels()) {
    for (int trial = 0; trial < 60; ++trial) {
      const int rows = 1 + trial % 20;
      const int inputs = 1 + static_cast<int>(random() % 70);
      const int outputs = trial % 3 == 0 ? 256 : 1 + static_cast<int>(random() % 150);
      const auto activation = static_cast<Activation>(trial % 5);
      auto x = draw(rows * inputs);
      if (trial % 2 == 0) {
        for (float& value : x) value = std::max(value, 0.f);  // as after a ReLU
      }
      const auto weight = draw(inputs * outputs);
      const auto bias = draw(outputs);
      std::vector<float> y(rows * outputs);
      kernels->layer(x.data(), weight.data(), bias.data(), rows, inputs, outputs, activation,
                     y.data());
      for (int i = 0; i < rows * outputs; ++i) {
        double sum = bias[i % outputs];
        for (int k = 0; k < inputs; ++k) {
          sum += x[i / outputs * inputs + k] * weight[k * outputs + i % outputs];
        }
        ASSERT_NEAR(y[i], Activate(activation, sum), 1e-4) << kernels->name << " " << trial;
      }
    }
  }
}

}  // namespace
}  // namespace nudge
