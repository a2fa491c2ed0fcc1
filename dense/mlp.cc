#include "dense/mlp.h"

#include <algorithm>

#include "dense/kernels.h"
#include "domain/status_macros.h"

namespace nudge {
namespace {

// Rows taken through all layers at once; their activations stay in the cache.
constexpr int kBlockRows = 192;

}  // namespace

absl::StatusOr<Mlp> Mlp::Read(const TensorFile& file, int inputs, int outputs,
                              Activation activation) {
  const auto name = [](int layer, const char* part) {
    return absl::StrCat("layers.", layer, ".", part);
  };
  Mlp mlp;
  mlp.activation_ = activation;
  for (int index = 0, last = false; !last; ++index) {
    last = !file.Has(name(index + 1, "weight"));
    NUDGE_ASSIGN_OR_RETURN(const auto weight,
                           file.Floats(name(index, "weight"), {last ? outputs : kAnySize, inputs}));
    const int width = static_cast<int>(weight.shape[0]);
    if (width == 0) return Invalid("layer ", index, " has no outputs");
    NUDGE_ASSIGN_OR_RETURN(auto bias, file.Floats(name(index, "bias"), {width}));
    Floats transposed(weight.values.size());
    for (std::size_t i = 0; i < transposed.size(); ++i) {
      transposed[i] = weight.values[i % width * inputs + i / width];
    }
    mlp.layers_.push_back({inputs, width, std::move(transposed), std::move(bias.values)});
    mlp.widest_ = std::max(mlp.widest_, width);
    inputs = width;
  }
  return mlp;
}

void Mlp::Forward(const float* x, int rows, float* y) const {
  thread_local Floats scratch;
  const std::size_t half = static_cast<std::size_t>(std::min(rows, kBlockRows)) * widest_;
  if (scratch.size() < 2 * half) scratch.resize(2 * half);
  for (std::ptrdiff_t first = 0; first < rows; first += kBlockRows) {
    const int count = std::min<int>(kBlockRows, rows - first);
    const float* in = x + first * layers_.front().inputs;
    for (std::size_t i = 0; i < layers_.size(); ++i) {
      const Layer& layer = layers_[i];
      const bool last = i + 1 == layers_.size();
      float* out = last ? y + first * layer.outputs : &scratch[i % 2 * half];
      FastestKernels().layer(in, layer.weight.data(), layer.bias.data(), count, layer.inputs,
                             layer.outputs, last ? Activation::kNone : activation_, out);
      in = out;
    }
  }
}

}  // namespace nudge
