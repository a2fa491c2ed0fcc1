#include "actor/learning/examples.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/rand.h>
#include <ATen/ops/randn.h>
#include <ATen/ops/randperm.h>

#include <algorithm>

namespace nudge {
namespace {

at::Tensor Column(const std::vector<float>& values) {
  return Borrow(values, std::ssize(values)).squeeze(1);
}

// Of each row of `noise`, whose first `corrected` rows are corrections. A policy that hardly
// responds to noise needs much of it for any correction, so the smallest tenth of those set the
// scale then.
at::Tensor OutlierWeight(const at::Tensor& noise, std::int64_t corrected,
                         const LearnerOptions& options) {
  const at::Tensor size = noise.square().mean(1).sqrt_();
  const at::Tensor doubtful =
      size.slice(0, 0, corrected).quantile(0.1).clamp_min_(options.doubtful_noise);
  return size.div_(doubtful).pow_(4).add_(1);
}

}  // namespace

WeightedExamples ChooseExamples(const Experience& experience, bool by_return,
                                const LearnerOptions& options, at::Generator& random) {
  const Experience::Examples& corrections = experience.corrections();
  const Experience::Replay& replay = experience.replay();
  at::Tensor weight = Column(corrections.weight);
  if (by_return) {
    const auto worth = [&](const Experience::Examples& set) {
      return Column(set.earned)
          .sub(replay.lowest_return)
          .div_(replay.highest_return - replay.lowest_return)
          .square_();
    };
    const at::Tensor own = worth(replay).nan_to_num_(0).mul_(Column(replay.weight));
    own.div_(own.sum().div_(options.most_own_weight * corrections.count).clamp_min_(1));
    weight = at::cat(
        {worth(corrections).nan_to_num_(1).clamp_min_(options.least_weight).mul_(weight), own});
  }

  const at::Tensor rank = weight.div(at::rand(weight.sizes(), random).add_(1e-6));
  rank.slice(0, 0, corrections.count).slice(0, -options.newest_examples).fill_(INFINITY);
  const auto most = std::min(options.most_examples, rank.gt(0).sum().item<int>());
  const at::Tensor chosen = std::get<0>(std::get<1>(rank.topk(most)).sort());
  const auto corrected = chosen.lt(corrections.count).sum().item<std::int64_t>();
  const auto gather = [&](std::vector<float> Experience::Examples::* column) {
    at::Tensor rows = Borrow(corrections.*column, corrections.count)
                          .index_select(0, chosen.slice(0, 0, corrected));
    if (corrected == most) return rows;
    const at::Tensor own = chosen.slice(0, corrected).sub(corrections.count);
    return at::cat({rows, Borrow(replay.*column, replay.count).index_select(0, own)});
  };
  const at::Tensor noise = gather(&Experience::Examples::noise);
  return {gather(&Experience::Examples::features), noise,
          weight.index_select(0, chosen).div_(OutlierWeight(noise, corrected, options))};
}

at::Tensor DrawProbes(const Experience& experience, const InputScaling& scaling,
                      const LearnerOptions& options, at::Generator& random) {
  std::vector<at::Tensor> parts;
  const auto draw = [&](const at::Tensor& rows, int count) {
    parts.push_back(rows.index_select(0, DrawIndices(rows, count, random)));
  };
  const auto add = [&](const Experience::Examples& set) {
    if (set.count == 0) return;
    const at::Tensor all = Borrow(set.features, set.count);
    draw(all, options.probes);
    draw(all.slice(0, -options.newest_examples), options.probes / 8);
  };
  add(experience.corrections());
  add(experience.replay());
  const at::Tensor pool = at::cat(parts);
  const at::Tensor seen =
      pool.index_select(0, at::randperm(pool.size(0), random).slice(0, 0, options.probes));
  // The rows are in random order, so the difference of two others varies as the data does.
  return seen.roll(1, 0)
      .sub_(seen.roll(2, 0))
      .mul_(options.probe_reach)
      .addcmul_(at::randn(seen.sizes(), random), scaling.deviation, options.probe_jitter)
      .mul_(at::rand({options.probes, 1}, random))
      .add_(seen);
}

}  // namespace nudge
