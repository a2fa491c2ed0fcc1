#include "actor/learning/critics.h"

#include <ATen/ops/full.h>
#include <ATen/ops/mm.h>
#include <ATen/ops/randperm.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <cmath>

#include "actor/exploration.h"

namespace nudge {
namespace {

// With fewer transitions, or fewer that explored, the critics' estimates are only noise.
constexpr std::int64_t kLeastTransitions = 64;

// The discount's time constant, as a fraction of an average episode's length. A reward that lies
// this far ahead is worth 1/e of an immediate one.
constexpr float kHorizon = 0.6f;

// A takeover signals that the robot was about to fail, so earlier returns are multiplied by this.
constexpr float kTakeoverDiscount = 0.7f;

constexpr float kLambda = 0.5f;  // λ of generalised advantage estimation
constexpr float kEta = 2;        // η in critics.h: a larger one moves the noise further

// The error variances that the regressions assume for one return and for one advantage, relative
// to a signal variance of 1. One advantage says little, so that regression smooths much more.
constexpr float kReturnVariance = 0.5f;
constexpr float kAdvantageVariance = 4;

constexpr float kTiny = 1e-12f;

}  // namespace

bool Critics::CanJudge(const Experience::Replay& replay) {
  return replay.count >= kLeastTransitions &&
         std::ranges::any_of(replay.steps, &Experience::Replay::Step::reward);
}

Critics::Critics(const Experience& experience, const Embedding& embedding,
                 const LearnerOptions& options, at::Generator& random)
    : replay_(experience.replay()),
      policy_(experience.policy()),
      embedding_(embedding),
      options_(options),
      reward_(replay_.count),
      discount_(replay_.count),
      return_(replay_.count),
      fold_(replay_.count) {
  double ticks = 0;
  std::int64_t episodes = 0;
  float largest = 0;  // all rewards are divided by the largest, so that no square overflows
  for (std::int64_t row = 0; row < replay_.count; ++row) {
    ticks += static_cast<double>(replay_.steps[row].ticks);
    largest = std::max(largest, std::abs(replay_.steps[row].reward));
    fold_[row] = static_cast<float>(episodes % 2);
    episodes += !Continues(row);
  }
  const double horizon = kHorizon * ticks / static_cast<double>(episodes);
  for (std::int64_t row = replay_.count; row-- > 0;) {
    const Experience::Replay::Step& step = replay_.steps[row];
    const auto left = static_cast<float>(std::exp(-static_cast<double>(step.ticks) / horizon));
    reward_[row] = left * (step.reward / largest);
    discount_[row] = step.interrupted ? left * kTakeoverDiscount : left;
    return_[row] = reward_[row] + (Continues(row) ? discount_[row] * return_[row + 1] : 0);
    floor_ = std::min(floor_, return_[row]);
  }

  const at::Tensor sample = at::randperm(replay_.count, random).slice(0, 0, options.most_examples);
  for (int fold = 0; fold < 2; ++fold) {
    const at::Tensor rows = sample.masked_select(Column(fold_).index_select(0, sample).ne(fold));
    values_[fold] = KernelRegression::Fit(embedding.OfReplay(rows), at::full({1}, kReturnVariance),
                                          RowsOf(return_, replay_.count, rows).sub_(floor_));
  }
  const auto squared_miss = Advantages(sample).square_().mean().item<float>();
  usual_miss_ = std::sqrt(squared_miss + kTiny);
  const at::Tensor returns = Column(return_).index_select(0, sample);
  loss_ = squared_miss / (returns.sub(returns.mean()).square_().mean().item<float>() + kTiny);
}

bool Critics::Continues(std::int64_t row) const {
  return row + 1 < replay_.count && replay_.steps[row + 1].episode == replay_.steps[row].episode;
}

at::Tensor Critics::Values(const at::Tensor& rows) const {
  at::Tensor values = at::zeros(rows.sizes());
  for (int fold = 0; fold < 2; ++fold) {
    const at::Tensor judged = Column(fold_).index_select(0, rows).eq(fold);
    values.masked_scatter_(judged,
                           values_[fold].Predict(embedding_.OfReplay(rows.masked_select(judged))));
  }
  return values.add_(floor_);
}

at::Tensor Critics::Advantages(const at::Tensor& rows) const {
  return Column(return_).index_select(0, rows).sub_(Values(rows)).div_(usual_miss_);
}

at::Tensor Critics::TemporalDifferences(const std::vector<std::int64_t>& rows) const {
  const at::Tensor values = Values(Indices(rows));
  const at::Tensor next_values = Values(Indices(rows).add_(1).clamp_max_(replay_.count - 1));
  const float* value = values.const_data_ptr<float>();
  const float* next_value = next_values.const_data_ptr<float>();
  std::vector<float> advantage(rows.size());
  for (std::size_t i = rows.size(); i-- > 0;) {
    const std::int64_t row = rows[i];
    const bool followed = i + 1 < rows.size() && rows[i + 1] == row + 1;
    const float later = next_value[i] + (followed ? kLambda * advantage[i + 1] : 0);
    advantage[i] = reward_[row] + (Continues(row) ? discount_[row] * later : 0) - value[i];
  }
  const at::Tensor centred = Column(advantage).sub(Column(advantage).mean());
  return centred.div(centred.square().mean().add_(kTiny).sqrt_());
}

std::optional<KernelRegression> Critics::FitBestShift(const KernelRegression& teacher) const {
  const int actions = policy_.action_size();
  std::vector<std::int64_t> newest;
  for (auto row = replay_.count; row-- > 0 && std::ssize(newest) < options_.most_examples;) {
    const auto offsets = std::span(replay_.exploration).subspan(row * actions, actions);
    if (std::ranges::any_of(offsets, std::identity())) newest.push_back(row);
  }
  if (std::ssize(newest) < kLeastTransitions) return std::nullopt;
  std::ranges::reverse(newest);

  const at::Tensor rows = Indices(newest);
  const at::Tensor states = embedding_.OfReplay(rows);
  const float unit = ExplorationDeviation(policy_.horizon);
  const at::Tensor epsilon = RowsOf(replay_.exploration, replay_.count, rows).div_(unit);
  const at::Tensor mean = RowsOf(replay_.noise, replay_.count, rows)
                              .sub_(teacher.Predict(states))
                              .view({-1, policy_.horizon, actions})
                              .mean(1)
                              .div_(unit);
  const at::Tensor targets = TemporalDifferences(newest).mul_(kEta).add_(mean.mul(epsilon).sum(1));
  const at::Tensor solved = SolveRidge(Kernel(states, states).mul_(at::mm(epsilon, epsilon.t())),
                                       at::full({1}, kAdvantageVariance), targets.unsqueeze(1));
  return KernelRegression{states, solved.mul(epsilon).mul_(unit)};
}

}  // namespace nudge
