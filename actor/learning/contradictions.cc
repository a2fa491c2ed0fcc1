#include "actor/learning/contradictions.h"

#include <ATen/ops/arange.h>

#include <algorithm>
#include <map>

#include "actor/learning/kernel.h"

namespace nudge {
namespace {

// Only this many of the newest corrections are compared, since the cost grows with their square.
constexpr std::int64_t kCompared = 512;

// Two unrelated states are about 1.4 apart. With these limits, a consistent scripted operator
// contradicts at most 6% of its corrections.
constexpr float kCloseStates = 0.5f;
constexpr float kOppositeCosine = -0.6f;

}  // namespace

Contradictions FindContradictions(const Experience& experience, const Embedding& embedding) {
  const Experience::Corrections& corrections = experience.corrections();
  const PolicySpec& policy = experience.policy();
  if (corrections.count == 0) return {};
  const at::Tensor rows = at::arange(corrections.count, at::kLong).slice(0, -kCompared);
  const at::Tensor states = embedding.OfCorrections(rows);
  const at::Tensor episodes = Indices(std::span(corrections.episode).last(rows.size(0)));
  const auto [distance, nearest] =
      Distances(states, states).masked_fill_(episodes.unsqueeze(1).eq(episodes), INFINITY).min(1);
  const at::Tensor push = RowsOf(corrections.noise, corrections.count, rows)
                              .view({-1, policy.horizon, policy.action_size()})
                              .slice(1, 0, policy.execute)
                              .mean(1);
  const at::Tensor other = push.index_select(0, nearest);
  // Pairs are weighted by the size of their noise, because the direction of small noise is random.
  const at::Tensor size = push.norm(2, 1).mul_(other.norm(2, 1));
  const at::Tensor opposite = push.mul(other).sum(1).lt(size.mul(kOppositeCosine));
  const at::Tensor opposed = size.mul(opposite.logical_and_(distance.lt(kCloseStates)));

  const auto* episode = episodes.const_data_ptr<std::int64_t>();
  std::map<std::pair<std::int64_t, std::int64_t>, float> pairs;
  for (std::int64_t i = 0; i < rows.size(0); ++i) {
    const float amount = opposed.const_data_ptr<float>()[i];
    const std::int64_t j = nearest.const_data_ptr<std::int64_t>()[i];
    if (amount > 0) pairs[std::minmax(episode[i], episode[j])] += amount;
  }
  if (pairs.empty()) return {};
  const auto worst = std::ranges::max_element(pairs, {}, [](const auto& p) { return p.second; });
  return {opposed.sum().div(size.sum()).item<float>(), {worst->first.first, worst->first.second}};
}

}  // namespace nudge
