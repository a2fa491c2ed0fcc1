#include "actor/learning/q_learning.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/minimum.h>
#include <ATen/ops/ones_like.h>
#include <ATen/ops/randn.h>

#include "domain/status_macros.h"

namespace nudge {
namespace {

std::array<Network, 2> Twins(int inputs, int width, at::TensorOptions hidden,
                             at::Generator& random) {
  return {Network(inputs, width, 1, hidden, random), Network(inputs, width, 1, hidden, random)};
}

}  // namespace

Critics::Critics(int features, int noise, const LearnerOptions& options, at::TensorOptions hidden,
                 at::Generator& random)
    : options_(options),
      critics_(Twins(features + noise, options.width, hidden, random)),
      targets_(Twins(features + noise, options.width, hidden, random)) {
  for (int i = 0; i < 2; ++i) targets_[i].Follow(critics_[i], 1);
}

at::Tensor Critics::Explore(const at::Tensor& mean, at::Generator& random) const {
  return mean.add(at::randn(mean.sizes(), random).to(mean.device()), options_.spread)
      .clamp_(-kNoiseBound, kNoiseBound);
}

void Critics::Fit(const ScaledReplay& replay, Network& actor, int updates, at::Generator& random,
                  const std::stop_token& stop) {
  for (int update = 0; update < updates && !stop.stop_requested(); ++update) {
    const at::Tensor rows = DrawIndices(replay.inputs, options_.batch, random);
    const auto batch = [&](const at::Tensor& all) { return all.index_select(0, rows); };
    const at::Tensor next_inputs = batch(replay.next_inputs);
    const at::Tensor next = at::cat({next_inputs, Explore(actor.Forward(next_inputs), random)}, 1);
    const at::Tensor wanted = at::minimum(targets_[0].Forward(next), targets_[1].Forward(next))
                                  .mul_(batch(replay.discount))
                                  .add_(batch(replay.reward))
                                  .clamp_(replay.lowest_value, replay.highest_value);
    const at::Tensor taken = at::cat({batch(replay.inputs), batch(replay.noise)}, 1);
    for (int i = 0; i < 2; ++i) {
      critics_[i].Descend(critics_[i].Forward(taken).sub_(wanted).div_(options_.batch),
                          options_.critic_rate);
      targets_[i].Follow(critics_[i], options_.target_rate);
    }
  }
}

at::Tensor Critics::Improve(const at::Tensor& inputs, const at::Tensor& noise,
                            at::Generator& random) {
  const at::Tensor tried = at::cat({inputs, Explore(noise, random)}, 1);
  const auto slope = [&](Network& critic) {
    return critic.InputGradient(at::ones_like(critic.Forward(tried))).slice(1, inputs.size(1));
  };
  const at::Tensor first = slope(targets_[0]);
  const at::Tensor second = slope(targets_[1]);
  const at::Tensor step =
      first.add(second).mul_(options_.q_step / 2).mul_(first.mul(second).gt_(0));
  const at::Tensor size = step.square().mean(1, /*keepdim=*/true).sqrt_();
  step.div_(size.div_(options_.q_radius).clamp_min_(1));
  return step.add_(noise).clamp_(-kNoiseBound, kNoiseBound);
}

// The targets are the critics' running average, and a restart resumes both from it.
void Critics::Save(TensorFile& file) const {
  for (int i = 0; i < 2; ++i) targets_[i].Save(absl::StrCat("critic.", i, "."), file);
}

absl::Status Critics::Restore(const TensorFile& file) {
  for (int i = 0; i < 2; ++i) {
    NUDGE_RETURN_IF_ERROR(targets_[i].Restore(absl::StrCat("critic.", i, "."), file));
    critics_[i].Follow(targets_[i], 1);
  }
  return absl::OkStatus();
}

}  // namespace nudge
