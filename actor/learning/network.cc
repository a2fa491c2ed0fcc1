#include "actor/learning/network.h"

#include <ATen/ops/_fused_adamw.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/mm.h>
#include <ATen/ops/sum.h>
#include <ATen/ops/threshold_backward.h>
#include <ATen/ops/zeros.h>
#include <ATen/ops/zeros_like.h>

namespace nudge {
namespace {

Layers ViewsOf(const at::Tensor& flat, const Layers& shapes) {
  std::int64_t offset = 0;
  const auto next = [&](const at::Tensor& shape) {
    offset += shape.numel();
    return flat.slice(0, offset - shape.numel(), offset).view(shape.sizes());
  };
  Layers views;
  for (std::size_t i = 0; i < views.size(); ++i) {
    views[i] = {next(shapes[i].weight), next(shapes[i].bias)};
  }
  return views;
}

}  // namespace

at::Tensor Layer::Apply(const at::Tensor& x) const { return at::mm(x, weight.t()).add_(bias); }

Network::Network(const Layers& start) : steps_(at::zeros({})) {
  std::vector<at::Tensor> parts;
  for (const auto& [weight, bias] : start) parts.insert(parts.end(), {weight.flatten(), bias});
  parameters_ = at::cat(parts);
  gradients_ = at::zeros_like(parameters_);
  first_moment_ = at::zeros_like(parameters_);
  second_moment_ = at::zeros_like(parameters_);
  layers_ = ViewsOf(parameters_, start);
  layer_gradients_ = ViewsOf(gradients_, start);
}

at::Tensor Network::Forward(const at::Tensor& x) {
  inputs_[0] = x;
  inputs_[1] = layers_[0].Apply(inputs_[0]).relu_();
  inputs_[2] = layers_[1].Apply(inputs_[1]).relu_();
  return layers_[2].Apply(inputs_[2]);
}

void Network::Descend(const at::Tensor& gradient, float rate) {
  at::Tensor flowing = gradient;
  for (std::size_t i = layers_.size(); i-- > 0;) {
    at::mm_out(layer_gradients_[i].weight, flowing.t(), inputs_[i]);
    at::sum_out(layer_gradients_[i].bias, flowing, at::IntArrayRef{0});
    if (i > 0) flowing = at::threshold_backward(at::mm(flowing, layers_[i].weight), inputs_[i], 0);
  }
  steps_.add_(1);
  at::_fused_adamw_({parameters_}, {gradients_}, {first_moment_}, {second_moment_}, {}, {steps_},
                    rate, /*beta1=*/0.9, /*beta2=*/0.99, /*weight_decay=*/0, /*eps=*/1e-8,
                    /*amsgrad=*/false, /*maximize=*/false);
}

}  // namespace nudge
