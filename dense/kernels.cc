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

// After a ReLU about half of the inputs are zero, and their weights need not be read. Returns
// false, having done nothing, if too few are.
bool AddSparseRow(const float* x, const Eigen::Map<const Matrix>& weights, float* y) {
  constexpr int kMaxInputs = 1024;
  constexpr int kBlock = 8 * Eigen::internal::packet_traits<float>::size;
  if (weights.rows() > kMaxInputs || weights.cols() % kBlock != 0) return false;
  Eigen::Array<int, kMaxInputs, 1> live;
  int count = 0;
  for (int i = 0; i < weights.rows(); ++i) {
    live[count] = i;
    count += static_cast<int>(x[i] != 0);
  }
  if (count > weights.rows() * 3 / 4) return false;
  using Part = Eigen::Array<float, kBlock / 2, 1>;
  for (Eigen::Index first = 0; first < weights.cols(); first += kBlock) {
    Eigen::Map<Part> out_low(y + first);
    Eigen::Map<Part> out_high(y + first + kBlock / 2);
    Part low = out_low;  // both stay in registers
    Part high = out_high;
    for (int i = 0; i < count; ++i) {
      const float value = x[live[i]];
      const float* row = weights.data() + live[i] * weights.cols() + first;
      low += value * Eigen::Map<const Part>(row);
      high += value * Eigen::Map<const Part>(row + kBlock / 2);
    }
    out_low = low;
    out_high = high;
  }
  return true;
}

void Layer(const float* x, const float* weight, const float* bias, int rows, int inputs,
           int outputs, Activation activation, float* y) {
  const Eigen::Map<const Matrix> in(x, rows, inputs);
  const Eigen::Map<const Matrix> weights(weight, inputs, outputs);
  Eigen::Map<Matrix> out(y, rows, outputs);
  out.rowwise() = Eigen::Map<const Eigen::RowVectorXf>(bias, outputs);
  if (rows < kMinRowsToPack) {
    for (int row = 0; row < rows; ++row) {
      if (AddSparseRow(in.row(row).data(), weights, out.row(row).data())) continue;
      out.row(row).noalias() += in.row(row) * weights;
    }
  } else {
    out.noalias() += in * weights;
  }
  Activate(activation, {y, out.size()});
}

}  // namespace

const Kernels NUDGE_KERNELS = {NUDGE_QUOTE(NUDGE_KERNELS), Layer};

}  // namespace nudge
