#include "actor/learning/network.h"

#include <ATen/ops/_fused_adamw.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/mm.h>
#include <ATen/ops/rand.h>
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

at::Tensor Column(std::span<const float> values) { return Borrow(values, 1)[0]; }

at::Tensor RowsOf(std::span<const float> values, std::int64_t count, const at::Tensor& rows) {
  return Borrow(values, count).index_select(0, rows);
}

at::Tensor Indices(std::span<const std::int64_t> rows) {
  return at::from_blob(const_cast<std::int64_t*>(rows.data()), {std::ssize(rows)}, at::kLong)
      .clone();
}

void PutTensor(const std::string& name, const at::Tensor& tensor, TensorFile& file) {
  const at::Tensor flat = tensor.cpu().contiguous();
  file.Put(name, flat.sizes().vec(), std::span(flat.const_data_ptr<float>(), flat.numel()));
}

at::TensorOptions ComputeOn(const std::string& device, bool mixed_precision) {
  const at::TensorOptions options = at::Device(device);
#ifdef __x86_64__
  if (mixed_precision && options.device().is_cpu() && __builtin_cpu_supports("avx512bf16")) {
    return options.dtype(at::kBFloat16);
  }
#endif
  return options.dtype(at::kFloat);
}

Network::Network(int inputs, int width, int outputs, at::TensorOptions hidden,
                 at::Generator& random) {
  const at::Device device = hidden.device();
  const std::array<std::int64_t, kLayers + 1> sizes = {inputs, width, width, outputs};
  std::int64_t count = 0;
  for (int i = 0; i < kLayers; ++i) count += (sizes[i] + 1) * sizes[i + 1];
  parameters_ = at::zeros({count}, device);
  rounded_ = parameters_.to(hidden);  // the same tensor if that is float32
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
    computing_[i] = view(i + 1 < kLayers ? rounded_ : parameters_);
    layer_gradients_[i] = view(gradients_);
    if (i + 1 < kLayers) {
      const at::Tensor uniform = at::rand({(in + 1) * out}, random).mul_(2).sub_(1);
      parameters_.narrow(0, offset, uniform.numel()).copy_(uniform.div_(std::sqrt(in)));
    }
    offset += (in + 1) * out;
  }
  Round();
}

void Network::Round() { rounded_.copy_(parameters_); }

at::Tensor Network::Forward(const at::Tensor& x) {
  at::Tensor y = x;
  for (int i = 0; i < kLayers; ++i) {
    const auto& [weight, bias] = computing_[i];
    inputs_[i] = y.to(weight.scalar_type());
    y = at::mm(inputs_[i], weight.t()).add_(bias);
    if (i + 1 < kLayers) y.relu_();
  }
  return y;
}

at::Tensor Network::ThroughLayer(int layer, const at::Tensor& gradient) const {
  const at::Tensor at_input = at::mm(gradient, computing_[layer].weight);
  return at::threshold_backward(at_input, inputs_[layer], 0).to(rounded_.scalar_type());
}

void Network::Descend(const at::Tensor& gradient, float rate) {
  at::Tensor flowing = gradient;
  for (int i = kLayers - 1; i >= 0; --i) {
    layer_gradients_[i].weight.copy_(at::mm(flowing.t(), inputs_[i]));
    layer_gradients_[i].bias.copy_(flowing.sum(0));
    if (i > 0) flowing = ThroughLayer(i, flowing);
  }
  steps_.add_(1);
  at::_fused_adamw_({parameters_}, {gradients_}, {first_moment_}, {second_moment_}, {}, {steps_},
                    rate, /*beta1=*/0.9, /*beta2=*/0.99, /*weight_decay=*/0, /*eps=*/1e-8,
                    /*amsgrad=*/false, /*maximize=*/false);
  Round();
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
  Round();
  return absl::OkStatus();
}

bool Network::IsFinite() const { return parameters_.isfinite().all().item<bool>(); }

}  // namespace nudge
