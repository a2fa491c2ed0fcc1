#include "actor/learning/network.h"

#include <ATen/ops/_fused_adamw.h>
#include <ATen/ops/addmm.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/mm.h>
#include <ATen/ops/rand.h>
#include <ATen/ops/sum.h>
#include <ATen/ops/threshold_backward.h>
#include <ATen/ops/zeros.h>
#include <ATen/ops/zeros_like.h>

#include <cmath>

#include "domain/status_macros.h"

namespace nudge {
namespace {

std::string NameOf(const std::string& prefix, int layer, const char* part) {
  return absl::StrCat(prefix, "layers.", layer, ".", part);
}

absl::Status RestoreTensor(const std::string& name, const TensorFile& file, at::Tensor& tensor) {
  NUDGE_ASSIGN_OR_RETURN(const auto stored, file.Floats(name, tensor.sizes().vec()));
  tensor.copy_(Borrow(stored.values, 1).view(tensor.sizes()));
  return absl::OkStatus();
}

}  // namespace

at::Tensor Borrow(std::span<const float> values, std::int64_t rows) {
  return at::from_blob(const_cast<float*>(values.data()), {rows, std::ssize(values) / rows});
}

void PutTensor(const std::string& name, const at::Tensor& tensor, TensorFile& file) {
  const at::Tensor flat = tensor.cpu().contiguous();
  file.Put(name, flat.sizes().vec(), std::span(flat.const_data_ptr<float>(), flat.numel()));
}

Network::Network(int inputs, int width, int outputs, at::Device device, at::Generator& random) {
  const std::array<std::int64_t, kLayers + 1> sizes = {inputs, width, width, outputs};
  std::int64_t count = 0;
  for (int i = 0; i < kLayers; ++i) count += (sizes[i] + 1) * sizes[i + 1];
  parameters_ = at::zeros({count}, device);
  gradients_ = at::zeros_like(parameters_);
  first_moment_ = at::zeros_like(parameters_);
  second_moment_ = at::zeros_like(parameters_);
  steps_ = at::zeros({}, device);

  std::int64_t offset = 0;
  for (int i = 0; i < kLayers; ++i) {
    const std::int64_t in = sizes[i];
    const std::int64_t out = sizes[i + 1];
    const auto view = [&](const at::Tensor& flat) {
      return Layer{flat.narrow(0, offset, out * in).view({out, in}),
                   flat.narrow(0, offset + out * in, out)};
    };
    layers_[i] = view(parameters_);
    layer_gradients_[i] = view(gradients_);
    if (i + 1 < kLayers) {
      const at::Tensor uniform = at::rand({(in + 1) * out}, random).mul_(2).sub_(1);
      parameters_.narrow(0, offset, uniform.numel()).copy_(uniform.div_(std::sqrt(in)));
    }
    offset += (in + 1) * out;
  }
}

at::Tensor Network::Forward(const at::Tensor& x) {
  at::Tensor y = x;
  for (int i = 0; i < kLayers; ++i) {
    inputs_[i] = y;
    y = at::addmm(layers_[i].bias, y, layers_[i].weight.t());
    if (i + 1 < kLayers) y.relu_();
  }
  return y;
}

at::Tensor Network::ThroughLayer(int layer, const at::Tensor& gradient) const {
  const at::Tensor at_input = at::mm(gradient, layers_[layer].weight);
  return layer == 0 ? at_input : at::threshold_backward(at_input, inputs_[layer], 0);
}

at::Tensor Network::InputGradient(const at::Tensor& gradient) const {
  at::Tensor flowing = gradient;
  for (int i = kLayers - 1; i >= 0; --i) flowing = ThroughLayer(i, flowing);
  return flowing;
}

void Network::Descend(const at::Tensor& gradient, float rate, float weight_decay) {
  at::Tensor flowing = gradient;
  for (int i = kLayers - 1; i >= 0; --i) {
    at::mm_out(layer_gradients_[i].weight, flowing.t(), inputs_[i]);
    at::sum_out(layer_gradients_[i].bias, flowing, at::IntArrayRef{0});
    if (i > 0) flowing = ThroughLayer(i, flowing);
  }
  steps_.add_(1);
  at::_fused_adamw_({parameters_}, {gradients_}, {first_moment_}, {second_moment_}, {}, {steps_},
                    rate, /*beta1=*/0.9, /*beta2=*/0.999, weight_decay, /*eps=*/1e-8,
                    /*amsgrad=*/false, /*maximize=*/false);
}

void Network::Follow(const Network& other, float share) {
  parameters_.lerp_(other.parameters_, share);
}

void Network::Save(const std::string& prefix, TensorFile& file) const {
  for (int i = 0; i < kLayers; ++i) {
    PutTensor(NameOf(prefix, i, "weight"), layers_[i].weight, file);
    PutTensor(NameOf(prefix, i, "bias"), layers_[i].bias, file);
  }
}

absl::Status Network::Restore(const std::string& prefix, const TensorFile& file) {
  for (int i = 0; i < kLayers; ++i) {
    NUDGE_RETURN_IF_ERROR(RestoreTensor(NameOf(prefix, i, "weight"), file, layers_[i].weight));
    NUDGE_RETURN_IF_ERROR(RestoreTensor(NameOf(prefix, i, "bias"), file, layers_[i].bias));
  }
  return absl::OkStatus();
}

bool Network::IsFinite() const { return parameters_.isfinite().all().item<bool>(); }

}  // namespace nudge
