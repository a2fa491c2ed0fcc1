#include "actor/learning/examples.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/rand.h>
#include <ATen/ops/randint.h>
#include <ATen/ops/zeros.h>

#include <algorithm>

namespace nudge {
namespace {

// However long the history, this many of the newest corrections are taught and probed.
constexpr std::int64_t kNewest = 256;

// The coefficients of the formula in examples.h. The limits keep a single estimate of the critics
// from removing a correction or from letting it dominate.
constexpr float kSharpness = 2;  // per unit of advantage
constexpr float kLeastWeight = 0.05f;
constexpr float kMostWeight = 3;
constexpr float kOwnWeight = 2;

// An example whose noise has this RMS gets half of its weight. Larger noise mostly comes from
// recoveries far off the policy's usual path, and would outweigh the ordinary examples near it.
constexpr float kOutlierNoise = 2;

constexpr std::int64_t kSampledStates = 768;  // from the corrections, and again from the replay

// Chooses up to `most` rows with a positive weight: the last `newest`, and a sample by weight.
at::Tensor Sample(const at::Tensor& weight, std::int64_t most, std::int64_t newest,
                  at::Generator& random) {
  const at::Tensor rank = weight.div(at::rand(weight.sizes(), random).add_(1e-6));
  if (newest > 0) rank.slice(0, -newest).fill_(INFINITY);
  return std::get<1>(rank.topk(std::min(most, rank.gt(0).sum().item<std::int64_t>())));
}

at::Tensor RootMeanSquare(const at::Tensor& noise) { return noise.square().mean(1).sqrt_(); }

}  // namespace

WeightedExamples ChooseExamples(const Experience& experience, const Embedding& embedding,
                                std::int64_t last, const Critics* critics,
                                const LearnerOptions& options, at::Generator& random) {
  const Experience::Corrections& corrections = experience.corrections();
  const Experience::Replay& replay = experience.replay();
  const bool judged = critics != nullptr && options.Has(LearnerPart::kCritics);
  const bool with_own = critics != nullptr && options.Has(LearnerPart::kOwnChunks);
  const std::int64_t count =
      std::ranges::upper_bound(corrections.id, last) - corrections.id.begin();
  WeightedExamples examples = {at::zeros({0, embedding.projection().size(1)}),
                               at::zeros({0, experience.policy().chunk_size()}), at::zeros({0})};
  float outlier_noise = kOutlierNoise;
  if (count > 0) {
    const std::int64_t most = options.most_examples * 2 / 3;
    const at::Tensor rows = Sample(Column(corrections.weight).slice(0, 0, count), most,
                                   std::min(kNewest, most / 2), random);
    examples = {embedding.OfCorrections(rows), RowsOf(corrections.noise, corrections.count, rows),
                Column(corrections.weight).index_select(0, rows)};
    if (judged) {
      const at::Tensor chunks =
          Indices(corrections.transition).index_select(0, rows).sub_(replay.dropped());
      const at::Tensor trust = critics->Advantages(chunks.clamp_min(0)).mul_(kSharpness).exp_();
      examples.weight.mul_(trust.clamp_(kLeastWeight, kMostWeight).masked_fill_(chunks.lt(0), 1));
    }
    // A policy that hardly responds to noise needs large noise for every correction, so the
    // threshold rises to the corrections' 10th percentile if that is higher.
    outlier_noise =
        std::max(outlier_noise, RootMeanSquare(examples.noise).quantile(0.1).item<float>());
  }
  if (with_own) {
    const at::Tensor rows = Sample(Column(replay.weight), options.most_examples, 0, random);
    // With the critics left out, every chunk gets the middle weight.
    const at::Tensor trust = judged ? critics->Advantages(rows).mul_(kSharpness).clamp_(0, 1)
                                    : at::zeros(rows.sizes()).add_(0.5);
    const at::Tensor kept = Sample(trust, options.most_examples / 3, 0, random);
    const at::Tensor own = rows.index_select(0, kept);
    examples = {at::cat({examples.states, embedding.OfReplay(own)}),
                at::cat({examples.noise, RowsOf(replay.noise, replay.count, own)}),
                at::cat({examples.weight, trust.index_select(0, kept).mul_(kOwnWeight)})};
  }
  if (options.Has(LearnerPart::kOutlierWeight)) {
    examples.weight.div_(RootMeanSquare(examples.noise).div_(outlier_noise).pow_(4).add_(1));
  }
  return examples;
}

at::Tensor SampleStates(const Experience& experience, const Embedding& embedding,
                        at::Generator& random) {
  const auto rows = [&](std::int64_t count) {
    const at::Tensor any = at::randint(count, {kSampledStates}, random, at::kLong);
    const std::int64_t recent = std::max<std::int64_t>(0, count - kNewest);
    return at::cat({any, at::randint(recent, count, {kSampledStates / 8}, random, at::kLong)});
  };
  std::vector<at::Tensor> parts;
  if (const std::int64_t count = experience.corrections().count; count > 0) {
    parts.push_back(embedding.OfCorrections(rows(count)));
  }
  if (const std::int64_t count = experience.replay().count; count > 0) {
    parts.push_back(embedding.OfReplay(rows(count)));
  }
  return at::cat(parts);
}

}  // namespace nudge
