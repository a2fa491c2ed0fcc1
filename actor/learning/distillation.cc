#include "actor/learning/distillation.h"

#include <ATen/ops/mm.h>
#include <ATen/ops/rand.h>
#include <ATen/ops/randint.h>
#include <ATen/ops/randn.h>
#include <ATen/ops/zeros.h>

#include "actor/learning/kernel.h"
#include "actor/learning/principal_axes.h"

namespace nudge {
namespace {

constexpr std::int64_t kProbes = 2048;
constexpr float kFarthestProbe = 4;  // in standard deviations of the states

// The second layer is wider, because the last layer's least-squares fit can only combine its units.
constexpr std::int64_t kFirstWidth = 128;
constexpr std::int64_t kSecondWidth = 384;

// Adam only has to shape the hidden layers, so it makes a few updates at a high learning rate, on
// the leading principal components of the noise.
constexpr std::int64_t kComponents = 32;
constexpr int kUpdates = 64;
constexpr std::int64_t kBatch = 128;
constexpr float kRate = 7e-3f;
constexpr float kRidge = 2e-3f;  // relative to a hidden unit's mean sum of squares

// Keeps a division finite where nothing varies.
constexpr float kLeastDeviation = 1e-2f;

at::Tensor Deviations(const at::Tensor& rows) {
  return rows.sub(rows.mean(0)).square_().mean(0).sqrt_();
}

// Initialises a layer so that each unit's input has a standard deviation of 0.5 over `x`, and is
// zero midway between two random rows of `x`.
Layer StartLayer(const at::Tensor& x, std::int64_t width, at::Generator& random) {
  const at::Tensor weight = at::randn({width, x.size(1)}, random);
  weight.div_(Deviations(at::mm(x, weight.t())).clamp_min_(kLeastDeviation).mul_(2).unsqueeze(1));
  const auto rows = [&] {
    return x.index_select(0, at::randint(x.size(0), {width}, random, at::kLong));
  };
  const at::Tensor kinks = rows();
  return {weight, kinks.add_(rows()).mul_(weight).sum(1).div_(-2)};
}

// Minimises the Huber loss, with a learning rate that falls linearly to zero.
Layers TrainHiddenLayers(const at::Tensor& x, const at::Tensor& noise, at::Generator& random) {
  const at::Tensor sample = x.slice(0, 0, 2 * kBatch);
  const at::Tensor wanted =
      at::mm(noise, PrincipalAxes(noise.slice(0, 0, 4 * kBatch), kComponents, random));
  wanted.div_(wanted.square().mean().sqrt_().clamp_min_(kLeastDeviation));
  const Layer first = StartLayer(sample, kFirstWidth, random);
  Network network({first, StartLayer(first.Apply(sample).relu_(), kSecondWidth, random),
                   Layer{at::zeros({wanted.size(1), kSecondWidth}), at::zeros({wanted.size(1)})}});
  for (int update = 0; update < kUpdates; ++update) {
    const std::int64_t row = update * kBatch % x.size(0);
    const at::Tensor error = network.Forward(x.slice(0, row, row + kBatch))
                                 .sub_(wanted.slice(0, row, row + kBatch))
                                 .clamp_(-1, 1);
    network.Descend(error.div_(error.numel()), kRate * (kUpdates - update) / kUpdates);
  }
  return network.layers();
}

// Weighted ridge regression from the centred hidden activations H to the noise Z:
//
//   solved = (Hᵀ diag(weight) H + ridge · I)⁻¹ Hᵀ diag(weight) Z
Layer SolveLastLayer(const at::Tensor& hidden, const at::Tensor& weight, const at::Tensor& noise) {
  const at::Tensor share = weight.div(weight.sum()).t();
  const at::Tensor mean = at::mm(share, hidden);
  const at::Tensor centred = hidden.sub(mean);
  const at::Tensor weighted = centred.mul(weight).t();
  const at::Tensor gram = at::mm(weighted, centred);
  const at::Tensor ridge = gram.diagonal().mean().mul_(kRidge).clamp_min_(kLeastDeviation);
  const at::Tensor solved = SolveRidge(gram, ridge, at::mm(weighted, noise));
  return {solved.t(), at::mm(share, noise).sub_(at::mm(mean, solved))[0]};
}

}  // namespace

Probes DrawProbes(const at::Tensor& seen, at::Generator& random) {
  const at::Tensor drawn =
      seen.index_select(0, at::randint(seen.size(0), {kProbes}, random, at::kLong));
  const at::Tensor reach = at::rand({kProbes, 1}, random).pow_(8).mul_(kFarthestProbe);
  // The rows are in random order, so the difference of two others varies as the data does.
  const at::Tensor states = drawn.roll(1, 0)
                                .sub_(drawn.roll(2, 0))
                                .mul_(at::rand({kProbes, 1}, random).square_())
                                .add_(drawn);
  states.addcmul_(at::randn(drawn.sizes(), random).mul_(reach), Deviations(drawn));
  return {states, reach.add(1).reciprocal_()};
}

Layers Distil(const Probes& probes, const at::Tensor& noise, at::Generator& random) {
  // The variances of a state's columns add up to 1, but Adam's learning rate suits inputs that have
  // a variance of 1 in each column.
  const auto gain = static_cast<float>(std::sqrt(probes.states.size(1)));
  Layers layers = TrainHiddenLayers(probes.states.mul(gain), noise, random);
  layers[0].weight.mul_(gain);
  const at::Tensor hidden = layers[1].Apply(layers[0].Apply(probes.states).relu_()).relu_();
  layers[2] = SolveLastLayer(hidden, probes.weight, noise);
  return layers;
}

}  // namespace nudge
