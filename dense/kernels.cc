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

using Eigen::internal::ploadu;
using Eigen::internal::pmadd;
using Eigen::internal::pset1;
using Eigen::internal::pstoreu;
using Packet = Eigen::internal::packet_traits<float>::type;

constexpr int kLanes = Eigen::internal::packet_traits<float>::size;
constexpr int kTileRows = 6;
constexpr int kTilePackets = kLanes == 16 ? 4 : 2;  // AVX-512 has twice the registers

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
// false without changing y if too few inputs are zero or the layer's shape does not suit.
bool AddSparseRow(const float* x, const Eigen::Map<const Matrix>& weights, float* y) {
  constexpr int kMaxInputs = 1024;
  constexpr int kBlock = 8 * kLanes;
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

// Adds one tile of the product, sized so that its sums fill the vector registers. The weights are
// read in place. Eigen's own product would copy them first, which costs a fifth of the time here.
template <int kPackets>
void AddTile(const float* x, const float* weight, int inputs, int outputs, float* y) {
  Packet sums[kTileRows][kPackets];
#pragma GCC unroll 32
  for (int i = 0; i < kTileRows * kPackets; ++i) {
    sums[i / kPackets][i % kPackets] =
        ploadu<Packet>(y + i / kPackets * outputs + i % kPackets * kLanes);
  }
  for (int input = 0; input < inputs; ++input, weight += outputs) {
#pragma GCC unroll 32
    for (int i = 0; i < kTileRows * kPackets; ++i) {
      Packet& sum = sums[i / kPackets][i % kPackets];
      sum = pmadd(pset1<Packet>(x[i / kPackets * inputs + input]),
                  ploadu<Packet>(weight + i % kPackets * kLanes), sum);
    }
  }
#pragma GCC unroll 32
  for (int i = 0; i < kTileRows * kPackets; ++i) {
    pstoreu(y + i / kPackets * outputs + i % kPackets * kLanes, sums[i / kPackets][i % kPackets]);
  }
}

// Adds the tiles that fit from column `first` on, and returns the first column that is left.
template <int kPackets>
int AddTiles(const float* x, const float* weight, int rows, int inputs, int outputs, int first,
             float* y) {
  for (; first + kPackets * kLanes <= outputs; first += kPackets * kLanes) {
    for (Eigen::Index row = 0; row < rows; row += kTileRows) {
      AddTile<kPackets>(x + row * inputs, weight + first, inputs, outputs,
                        y + row * outputs + first);
    }
  }
  return first;
}

void Layer(const float* x, const float* weight, const float* bias, int rows, int inputs,
           int outputs, Activation activation, float* y) {
  const Eigen::Map<const Matrix> in(x, rows, inputs);
  const Eigen::Map<const Matrix> weights(weight, inputs, outputs);
  Eigen::Map<Matrix> out(y, rows, outputs);
  out.rowwise() = Eigen::Map<const Eigen::RowVectorXf>(bias, outputs);
  const int tiled = rows - rows % kTileRows;
  if (tiled > 0) {
    int done = AddTiles<kTilePackets>(x, weight, tiled, inputs, outputs, 0, y);
    done = AddTiles<kTilePackets / 2>(x, weight, tiled, inputs, outputs, done, y);
    out.topRightCorner(tiled, outputs - done).noalias() +=
        in.topRows(tiled) * weights.rightCols(outputs - done);
  }
  for (int row = tiled; row < rows; ++row) {
    if (AddSparseRow(in.row(row).data(), weights, out.row(row).data())) continue;
    out.row(row).noalias() += in.row(row) * weights;
  }
  Activate(activation, {y, out.size()});
}

}  // namespace

const Kernels NUDGE_KERNELS = {NUDGE_QUOTE(NUDGE_KERNELS), Layer};

}  // namespace nudge
