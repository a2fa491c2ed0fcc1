// Compiled once for each instruction set. Use nothing but Eigen here: an inline function from any
// other header could be linked, with these instructions in it, into the rest of the program.
#include "dense/kernels.h"

#include <Eigen/Core>
#include <unsupported/Eigen/SpecialFunctions>

#define NUDGE_QUOTE(name) NUDGE_QUOTE_TOKEN(name)
#define NUDGE_QUOTE_TOKEN(name) #name

namespace nudge {
namespace {

using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// Below this, repacking the weights for a matrix product costs more than it saves.
constexpr int kMinRowsToPack = 6;

void Activate(Activation activation, Eigen::Map<Eigen::ArrayXf> y) {
  switch (activation) {
    case Activation::kNone:
      break;
    case Activation::kRelu:
      y = y.max(0.0f);
      break;
    case Activation::kGelu:
      y = 0.5f * y * (1.0f + (y * 0.70710678f).erf());
      break;
    case Activation::kSilu:
      y = y * y.logistic();
      break;
    case Activation::kTanh:
      y = y.tanh();
      break;
  }
}

void Layer(const float* x, const float* weight, const float* bias, int rows, int inputs,
           int outputs, Activation activation, float* y) {
  const Eigen::Map<const Matrix> in(x, rows, inputs);
  const Eigen::Map<const Matrix> weights(weight, inputs, outputs);
  Eigen::Map<Matrix> out(y, rows, outputs);
  out.rowwise() = Eigen::Map<const Eigen::RowVectorXf>(bias, outputs);
  if (rows < kMinRowsToPack) {
    for (int row = 0; row < rows; ++row) out.row(row).noalias() += in.row(row) * weights;
  } else {
    out.noalias() += in * weights;
  }
  Activate(activation, {y, out.size()});
}

}  // namespace

const Kernels NUDGE_KERNELS = {NUDGE_QUOTE(NUDGE_KERNELS), Layer};

}  // namespace nudge
