#pragma once

#include <ATen/core/Generator.h>
#include <ATen/core/Tensor.h>

#include <array>
#include <span>
#include <string>

#include "domain/tensor_file.h"

namespace nudge {

// A CPU tensor [rows, the rest] over `values`, which must outlive it.
at::Tensor Borrow(std::span<const float> values, std::int64_t rows);

// The same for one value in each row.
at::Tensor Column(std::span<const float> values);

// A copy of these rows of the `count` that `values` holds.
at::Tensor RowsOf(std::span<const float> values, std::int64_t count, const at::Tensor& rows);

// A copy, as a tensor to select rows with.
at::Tensor Indices(std::span<const std::int64_t> rows);

void PutTensor(const std::string& name, const at::Tensor& tensor, TensorFile& file);

// Where to compute, and in what: bfloat16 if `mixed_precision` allows it and this processor
// multiplies it natively, else float32.
at::TensorOptions ComputeOn(const std::string& device, bool mixed_precision);

// A three-layer ReLU MLP with its Adam optimiser. The backward pass is written out and all
// parameters lie in one tensor: at 2,080 inputs and 700 outputs in float32, an update through
// torch::nn and torch::optim takes 1.25 times as long. The parameters, their updates and the output
// layer are always float32.
class Network {
 public:
  // The last layer starts at zero, so a new actor's mean is zero noise.
  // `hidden` gives the device, and the type that the hidden layers compute in.
  Network(int inputs, int width, int outputs, at::TensorOptions hidden, at::Generator& random);

  // From [batch, inputs] to [batch, outputs]. Keeps what the next backward pass needs.
  at::Tensor Forward(const at::Tensor& x);

  // Takes the loss's gradient at the last Forward's output.
  void Descend(const at::Tensor& gradient, float rate);

  // As `<prefix>layers.N.weight` [out, in] and `<prefix>layers.N.bias`.
  void Save(const std::string& prefix, TensorFile& file) const;
  absl::Status Restore(const std::string& prefix, const TensorFile& file);

  bool IsFinite() const;

 private:
  static constexpr int kLayers = 3;

  struct Layer {
    at::Tensor weight;
    at::Tensor bias;
  };
  using Layers = std::array<Layer, kLayers>;

  at::Tensor ThroughLayer(int layer, const at::Tensor& gradient) const;
  void Round();

  at::Tensor parameters_;
  at::Tensor rounded_;  // the parameters in the hidden layers' type
  at::Tensor gradients_;
  Layers layers_;  // these three are views of those
  Layers computing_;
  Layers layer_gradients_;
  std::array<at::Tensor, kLayers> inputs_;

  at::Tensor first_moment_;
  at::Tensor second_moment_;
  at::Tensor steps_;
};

}  // namespace nudge
