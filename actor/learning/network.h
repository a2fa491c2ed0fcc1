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

void PutTensor(const std::string& name, const at::Tensor& tensor, TensorFile& file);

// A three-layer ReLU MLP with its AdamW optimiser. The backward pass is written out and all
// parameters lie in one tensor: at this size, autograd and per-tensor updates would cost as much
// as the arithmetic.
class Network {
 public:
  // The last layer starts at zero, so a new actor's mean is zero noise and a new critic is flat.
  Network(int inputs, int width, int outputs, at::Device device, at::Generator& random);

  // From [batch, inputs] to [batch, outputs]. Keeps what the next backward pass needs.
  at::Tensor Forward(const at::Tensor& x);

  // Both take the loss's gradient at the last Forward's output.
  at::Tensor InputGradient(const at::Tensor& gradient) const;
  void Descend(const at::Tensor& gradient, float rate, float weight_decay = 0);

  // Moves the parameters this share of the way to another network's.
  void Follow(const Network& other, float share);

  // As `<prefix>layers.N.weight` [out, in] and `<prefix>layers.N.bias`.
  void Save(const std::string& prefix, TensorFile& file) const;
  absl::Status Restore(const std::string& prefix, const TensorFile& file);

  bool IsFinite() const;

 private:
  static constexpr int kLayers = 3;

  // Views into parameters_ or gradients_.
  struct Layer {
    at::Tensor weight;
    at::Tensor bias;
  };

  at::Tensor ThroughLayer(int layer, const at::Tensor& gradient) const;

  at::Tensor parameters_;
  at::Tensor gradients_;
  std::array<Layer, kLayers> layers_;
  std::array<Layer, kLayers> layer_gradients_;
  std::array<at::Tensor, kLayers> inputs_;

  at::Tensor first_moment_;
  at::Tensor second_moment_;
  at::Tensor steps_;
};

}  // namespace nudge
