#include "actor/learning/regression.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/randint.h>
#include <ATen/ops/randn.h>
#include <ATen/ops/var_mean.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "actor/actor.h"

namespace nudge {

InputScaling InputScaling::Fit(const Experience& experience) {
  std::vector<at::Tensor> parts;
  if (const auto& set = experience.corrections(); set.count) {
    parts.push_back(Borrow(set.features, set.count));
  }
  if (const auto& set = experience.replay(); set.count) {
    parts.push_back(Borrow(set.features, set.count));
  }
  const auto [variance, mean] =
      at::var_mean(at::cat(parts), at::IntArrayRef{0}, /*unbiased=*/false);
  const at::Tensor deviation = variance.sqrt();
  const at::Tensor constant = deviation.le(mean.abs().mul_(1e-5).add_(1e-8));
  return {mean, deviation.reciprocal().masked_fill_(constant, 0)};
}

at::Tensor InputScaling::Apply(std::span<const float> features, std::int64_t rows,
                               at::Device device) const {
  return Borrow(features, rows)
      .sub(mean)
      .mul_(gain)
      .clamp_(-kFeatureBound, kFeatureBound)
      .to(device);
}

at::Tensor DrawRows(const at::Tensor& like, std::int64_t count, at::Generator& random) {
  return at::randint(like.size(0), {count}, random, at::kLong).to(like.device());
}

void Regress(Network& actor, const std::vector<ExampleSet>& sets, int updates,
             const LearnerOptions& options, at::Generator& random, const std::stop_token& stop) {
  const float scarcity = std::min(1.0f, options.few_corrections / sets[0].inputs.size(0));
  const float jitter = std::sqrt(scarcity);
  const std::int64_t share = options.batch / std::ssize(sets);
  for (int update = 0; update < updates && !stop.stop_requested(); ++update) {
    std::vector<at::Tensor> inputs;
    std::vector<at::Tensor> noise;
    std::vector<at::Tensor> weight;
    for (const ExampleSet& set : sets) {
      const at::Tensor rows = DrawRows(set.inputs, share, random);
      inputs.push_back(set.inputs.index_select(0, rows));
      noise.push_back(set.noise.index_select(0, rows));
      weight.push_back(set.weight.index_select(0, rows));
    }
    // The rows are in random order, so the difference of two others varies as the data does.
    const at::Tensor clean = at::cat(inputs);
    const at::Tensor x = clean.roll(1, 0)
                             .sub_(clean.roll(2, 0))
                             .mul_(jitter * options.data_jitter / std::numbers::sqrt2)
                             .add_(at::randn(clean.sizes(), random).to(clean.device()),
                                   jitter * options.input_jitter)
                             .add_(clean);
    const at::Tensor error =
        actor.Forward(x).sub_(at::cat(noise)).clamp_(-options.huber_error, options.huber_error);
    actor.Descend(error.mul_(at::cat(weight)).div_(error.numel()),
                  options.actor_rate * (updates - update) / updates,
                  scarcity * options.weight_decay);
  }
}

}  // namespace nudge
