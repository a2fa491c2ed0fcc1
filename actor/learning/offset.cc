#include "actor/learning/offset.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/diag.h>
#include <ATen/ops/mm.h>
#include <ATen/ops/mv.h>
#include <ATen/ops/rand.h>
#include <ATen/ops/searchsorted.h>
#include <ATen/ops/softshrink.h>
#include <ATen/ops/zeros_like.h>

#include <array>
#include <cmath>

namespace nudge {
namespace {

// Residuals are in multiples of their median, so that an offset must suit the ordinary examples.
// When most are recoveries, this share of the actions' spread stands in.
constexpr float kMostScale = 0.6f;

// Of the finite differences, in units.
constexpr float kStep = 0.05f;

constexpr int kLassoIterations = 100;
constexpr std::array kStrides = {0.f, 0.5f, 1.f, 2.f};

// Row numbers in proportion to their weights, evenly spaced, which varies less than free draws.
at::Tensor DrawByWeight(const at::Tensor& weight, int count, at::Generator& random) {
  const at::Tensor sums = weight.cumsum(0);
  const at::Tensor marks = at::arange(count).add(at::rand({1}, random)).mul_(sums[-1]).div_(count);
  return at::searchsorted(sums, marks).clamp_max_(weight.size(0) - 1);
}

// Minimises gᵀ(x − from) + ½ (x − from)ᵀ H (x − from) + λ‖x‖₁ by proximal steps.
at::Tensor Lasso(const at::Tensor& hessian, const at::Tensor& gradient, const at::Tensor& from,
                 float lambda) {
  const float rate = 1 / hessian.norm().item<float>();  // the norm bounds its eigenvalues
  at::Tensor x = from;
  for (int i = 0; i < kLassoIterations; ++i) {
    x = at::softshrink(x.sub(gradient.addmv(hessian, x.sub(from)), rate), rate * lambda);
  }
  return x;
}

}  // namespace

at::Tensor FitOffset(const StatePolicy& policy, const WeightedExamples& examples,
                     const at::Tensor& deviation, const LearnerOptions& options,
                     at::Generator& random) {
  const at::Tensor rows = DrawByWeight(examples.weight, options.offset_examples, random);
  const at::Tensor states = examples.features.index_select(0, rows);
  const at::Tensor noise = examples.noise.index_select(0, rows);
  const at::Tensor wanted = policy.MeanAction(policy.Decode(states, noise));

  // Actions saturate, so one beyond all that was wanted is as good as one at the edge.
  const at::Tensor lowest = wanted.amin(0);
  const at::Tensor highest = wanted.amax(0);
  const auto errors = [&](const at::Tensor& chunks) {
    const at::Tensor mean = policy.MeanAction(chunks).unflatten(0, {-1, options.offset_examples});
    return mean.clamp_(lowest, highest).sub_(wanted).flatten(1);
  };
  const at::Tensor plain = errors(policy.Decode(states, at::zeros_like(noise)));
  const at::Tensor spread = wanted.sub(wanted.mean(0)).abs_().mean();
  const auto scale = plain.abs().median().minimum(spread.mul(kMostScale)).item<float>();
  if (!(scale > 0)) return {};

  // A row of all the residuals, and a loss, for each row of offsets.
  const auto residuals = [&](const at::Tensor& offsets) {
    return errors(policy.Guess(states.add(offsets.unsqueeze(1)).flatten(0, 1))).div_(scale);
  };
  const auto count = static_cast<float>(options.offset_examples);
  const auto loss = [&](const at::Tensor& r) { return r.square().log1p_().sum(1).div_(count); };
  const auto slopes = [&](const at::Tensor& offset, const at::Tensor& here,
                          const at::Tensor& unit) {
    return residuals(at::diag(unit).mul_(kStep).add_(offset)).sub_(here).div_(kStep);
  };

  // A feature's unit is halfway, by ratio, between its deviation and what moves the residuals by 1.
  at::Tensor u = at::zeros_like(deviation);
  at::Tensor here = residuals(u.unsqueeze(0))[0];
  at::Tensor jacobian = slopes(u, here, deviation);
  const at::Tensor factor = jacobian.square().mean(1).pow_(-0.25f).nan_to_num_(0, 0);
  const at::Tensor unit = deviation.mul(factor);
  jacobian.mul_(factor.unsqueeze(1));

  const float lambda = options.offset_penalty / std::sqrt(examples.weight.sum().item<float>());
  for (int iteration = 0; iteration < options.offset_iterations; ++iteration) {
    if (iteration > 0) jacobian = slopes(u.mul(unit), here, unit);
    const at::Tensor weighted = jacobian.mul(2 / count).div_(here.square().add_(1));
    const at::Tensor hessian = at::mm(weighted, jacobian.t());
    hessian.diagonal().add_(2 * lambda);
    const at::Tensor step =
        Lasso(hessian, at::mv(weighted, here).add_(u, 2 * lambda), u, lambda).sub_(u);
    const at::Tensor tried = Borrow(kStrides, kStrides.size()).mul(step).add_(u);
    const at::Tensor left = residuals(tried.mul(unit));
    const at::Tensor penalty = tried.abs().add_(tried.square()).sum(1);
    const at::Tensor best = loss(left).add_(penalty, lambda).argmin();
    u = tried[best];
    here = left[best];
  }

  // Guesses are rough, so full decodes have the last word.
  const at::Tensor offset = u.mul(unit).nan_to_num_(0, 0, 0);
  const at::Tensor moved = errors(policy.Decode(states.add(offset), at::zeros_like(noise)));
  const at::Tensor left = loss(moved.div(scale)).div_(loss(plain.div(scale)));
  return left.item<float>() < 1 - options.offset_least_gain ? offset : at::Tensor();
}

}  // namespace nudge
