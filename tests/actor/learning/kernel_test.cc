#include "actor/learning/kernel.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/full.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/zeros.h>

#include <cmath>
#include <random>

#include "actor/learning/embedding.h"
#include "tests/support/fixtures.h"

namespace nudge::test {
namespace {

float At(const KernelRegression& fitted, float state) {
  return fitted.Predict(at::full({1, 1}, state)).item<float>();
}

TEST(KernelRegression, OneExampleGivesTheClosedForm) {
  const auto fitted =
      KernelRegression::Fit(at::ones({1, 1}), at::full({1}, 0.25f), at::full({1, 1}, 5.f));
  EXPECT_NEAR(At(fitted, 1), 4, 1e-3);
  EXPECT_NEAR(At(fitted, 7), 4 * std::exp(-3), 1e-3);
}

TEST(KernelRegression, NoExampleGivesZero) {
  EXPECT_EQ(At(KernelRegression::Fit(at::zeros({0, 1}), at::zeros({0}), at::zeros({0, 1})), 1), 0);
}

TEST(KernelRegression, ARobotThatStoodStillFarOutIsNoTrouble) {
  std::vector<float> states(1000);
  for (std::size_t i = 0; i < states.size(); ++i) states[i] = 9 + 1e-6f * i;
  const auto fitted =
      KernelRegression::Fit(Borrow(states, 1000), at::full({1}, 1e-3f), at::ones({1000, 1}));
  EXPECT_NEAR(At(fitted, 9), 1, 0.05);
}

TEST(Embedding, TheFeatureThatPredictsTheActionCountsForMoreThanTheOthers) {
  constexpr int kFeatures = 20;
  Experience experience({.action_names = {"a"},
                         .control_hz = 10,
                         .horizon = 1,
                         .execute = 1,
                         .noise_width = 1,
                         .feature_size = kFeatures},
                        {});
  Episode episode = {.end = {.length = 400, .outcome = Outcome::kSuccess}};
  std::mt19937_64 random(1);
  for (int index = 0; index < 400; ++index) {
    std::vector<float> features(kFeatures);
    for (float& value : features) value = std::normal_distribution<float>()(random);
    episode.ticks.push_back(
        {.index = index, .action = {features[0]}, .replan = Replan{index, features, {0}, {0}}});
  }
  experience.AddEpisode(episode);
  const auto stretch = [&](const LearnerOptions& options) {
    std::vector<float> points(3 * std::size_t{kFeatures});
    points[kFeatures] = points[2 * kFeatures + 1] = 1;
    at::Generator generator = at::detail::createCPUGenerator(1);
    const Embedding embedding(experience, options, generator);
    const at::Tensor e = embedding.scaling().Apply(Borrow(points, 3)).mm(embedding.projection());
    return e[1].sub(e[0]).norm().div(e[2].sub(e[0]).norm()).item<float>();
  };
  EXPECT_NEAR(stretch({}), std::sqrt(kFeatures + 1), 0.7);
  EXPECT_NEAR(stretch({.without = {LearnerPart::kActionMetric}}), 1, 0.15);
}

}  // namespace
}  // namespace nudge::test
