#include "actor/learning/offset.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/randn.h>
#include <ATen/ops/zeros.h>

#include "actor/learning/teacher.h"
#include "inversion/velocity_field.h"
#include "tests/support/fixtures.h"

namespace nudge::test {
namespace {

constexpr int kFeatures = 3;

// Its one action is the noise plus `gain` · sin(2 s₀). The other features do not matter.
class SineField : public VelocityField {
 public:
  SineField(std::span<const float> states, float gain) : states_(states), gain_(gain) {}

  absl::StatusOr<Matrix> Velocity(std::span<const int> contexts, const Matrix& x, float) override {
    Matrix velocity(x.rows(), 1);
    for (int i = 0; i < x.rows(); ++i) {
      velocity(i) = gain_ * std::sin(2 * states_[contexts[i] * kFeatures]);
    }
    return velocity;
  }

 private:
  std::span<const float> states_;
  float gain_;
};

class OffsetTest : public testing::Test {
 protected:
  static StatePolicy SinePolicy(float gain) {
    const auto field = [gain](std::span<const float> states) {
      return std::make_unique<SineField>(states, gain);
    };
    return {{.field = field}, 1, 1};
  }

  // What makes the policy act as it would at s₀ + 0.3.
  static at::Tensor WantedNoise(const at::Tensor& states) {
    const at::Tensor first = states.slice(1, 0, 1);
    return first.add(0.3).mul_(2).sin_().sub_(first.mul(2).sin_());
  }

  at::Tensor Fit(const StatePolicy& policy, const at::Tensor& noise) {
    return FitOffset(policy, {states_, noise, weight_}, scaling_.deviation, options_, random_);
  }

  at::Generator random_ = at::detail::createCPUGenerator(1);
  const at::Tensor states_ = at::randn({300, kFeatures}, random_);
  const at::Tensor weight_ = at::ones({300});
  const InputScaling scaling_ = {at::zeros(kFeatures), at::ones(kFeatures), at::ones(kFeatures)};
  const StatePolicy policy_ = SinePolicy(1);
  const LearnerOptions options_;
};

TEST_F(OffsetTest, ItIsFoundThoughAQuarterOfTheCorrectionsAreOfSomethingElse) {
  const at::Tensor noise = WantedNoise(states_);
  noise.slice(0, 0, 75).fill_(5);
  const at::Tensor offset = Fit(policy_, noise);
  ASSERT_TRUE(offset.defined());
  EXPECT_NEAR(offset[0].item<float>(), 0.3, 0.03);
  EXPECT_EQ(offset.slice(0, 1).abs().max().item<float>(), 0);
}

TEST_F(OffsetTest, ThereIsNoneWhereItExplainsNothing) {
  EXPECT_FALSE(Fit(policy_, at::randn({300, 1}, random_)).defined());
  EXPECT_FALSE(Fit(policy_, at::zeros({300, 1})).defined());
}

TEST_F(OffsetTest, APolicyThatOverflowsOrIgnoresTheStateHasNone) {
  EXPECT_FALSE(Fit(SinePolicy(INFINITY), WantedNoise(states_)).defined());
  EXPECT_FALSE(Fit(SinePolicy(0), WantedNoise(states_)).defined());
}

TEST_F(OffsetTest, ItCarriesCorrectionsToStatesFarFromAnyOfThem) {
  const WeightedExamples examples = {states_, WantedNoise(states_), weight_};
  const at::Tensor far = at::randn({50, kFeatures}, random_).add_(6);
  const auto error = [&](const StatePolicy* policy) {
    const Teacher teacher(examples, policy, scaling_, options_, random_);
    return teacher.Predict(far).sub_(WantedNoise(far)).abs_().mean().item<float>();
  };
  EXPECT_LT(error(&policy_), 0.05);
  EXPECT_GT(error(nullptr), 0.3);
}

}  // namespace
}  // namespace nudge::test
