#pragma once

#include <ATen/core/Tensor.h>

#include <array>

namespace nudge {

struct Layer {
  at::Tensor weight;  // [outputs, inputs]
  at::Tensor bias;

  at::Tensor Apply(const at::Tensor& x) const;
};

using Layers = std::array<Layer, 3>;

// A three-layer ReLU MLP with its Adam optimiser. The backward pass is written out and all
// parameters lie in one tensor, because an update through torch::nn and torch::optim takes 1.25
// times as long.
class Network {
 public:
  explicit Network(const Layers& start);

  const Layers& layers() const { return layers_; }

  // From [batch, inputs] to [batch, outputs]. Keeps what the next backward pass needs.
  at::Tensor Forward(const at::Tensor& x);

  // Takes the loss's gradient at the last Forward's output.
  void Descend(const at::Tensor& gradient, float rate);

 private:
  at::Tensor parameters_;
  at::Tensor gradients_;
  Layers layers_;  // views into parameters_, as layer_gradients_ are into gradients_
  Layers layer_gradients_;
  std::array<at::Tensor, 3> inputs_;

  at::Tensor first_moment_;
  at::Tensor second_moment_;
  at::Tensor steps_;
};

}  // namespace nudge
