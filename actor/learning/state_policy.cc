#include "actor/learning/state_policy.h"

#include <ATen/ops/zeros.h>

#include "inversion/invert.h"
#include "inversion/sampler.h"

namespace nudge {
namespace {

// Far beyond any action, and still finite when squared.
constexpr float kOverflow = 1e9;

// Rows at a time, so that the policy's activations stay in the cache.
constexpr std::int64_t kSliceRows = 256;

// The actor fits its labels less closely than this.
constexpr InversionOptions kRoughly = {.tolerance = 0.03f, .rescue_decodes = 0};

// Applies `run(field, rows)` to slices of `values`.
template <typename Run>
at::Tensor InSlices(const Flow& flow, const at::Tensor& states, const at::Tensor& values, Run run) {
  at::Tensor result = values.contiguous().clone();
  for (std::int64_t first = 0; first < states.size(0); first += kSliceRows) {
    const at::Tensor slice = states.slice(0, first, first + kSliceRows).contiguous();
    const auto field = flow.field({slice.const_data_ptr<float>(), std::size_t(slice.numel())});
    Eigen::Map<Matrix> rows(result[first].data_ptr<float>(), slice.size(0), result.size(1));
    rows = run(*field, rows);
  }
  return result;
}

at::Tensor DecodeWith(const Sampler& sampler, const Flow& flow, const at::Tensor& states,
                      const at::Tensor& noise) {
  const auto decode = [&](VelocityField& field, const Matrix& rows) {
    return Decode(sampler, field, AllRows(rows.rows()), rows).value();
  };
  return InSlices(flow, states, noise, decode).nan_to_num_(kOverflow).clamp_(-kOverflow, kOverflow);
}

}  // namespace

at::Tensor StatePolicy::Decode(const at::Tensor& states, const at::Tensor& noise) const {
  return DecodeWith(flow_.sampler, flow_, states, noise);
}

at::Tensor StatePolicy::Guess(const at::Tensor& states) const {
  const Sampler at_once = {
      .steps = 1, .t_noise = flow_.sampler.t_noise, .t_action = flow_.sampler.t_action};
  return DecodeWith(at_once, flow_, states, at::zeros({states.size(0), horizon_ * actions_}));
}

at::Tensor StatePolicy::TransferNoise(const at::Tensor& noise, const at::Tensor& from,
                                      const at::Tensor& to) const {
  const auto invert = [&](VelocityField& field, Matrix rows) {
    return Invert(flow_.sampler, field, {std::move(rows)}, kRoughly).value().noise;
  };
  return InSlices(flow_, to, Decode(from, noise), invert);
}

at::Tensor StatePolicy::MeanAction(const at::Tensor& chunks) const {
  return chunks.view({-1, horizon_, actions_}).slice(1, 0, (horizon_ + 1) / 2).mean(1);
}

}  // namespace nudge
