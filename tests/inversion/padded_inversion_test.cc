#include "inversion/padded_inversion.h"

#include "actor/actor.h"
#include "domain/padding_noise.h"
#include "inversion/sampler.h"
#include "tests/support/fixtures.h"

namespace nudge::test {
namespace {

// Rows of one action and one padded column. The padding drifts away from zero with the action, as
// a column that was left out of the loss does, and the action feels it.
class DriftingPadding : public VelocityField {
 public:
  absl::StatusOr<Matrix> Velocity(std::span<const int> contexts, const Matrix& x,
                                  float /*t*/) override {
    Matrix velocity(x.rows(), x.cols());
    for (Eigen::Index row = 0; row < x.rows(); ++row) {
      for (Eigen::Index i = 0; i < x.cols(); i += 2) {
        velocity(row, i) = static_cast<float>(contexts[row]) - x(row, i) + 0.5f * x(row, i + 1);
        velocity(row, i + 1) = 1 + 0.4f * x(row, i);
      }
      calls += contexts[row] == 0;
    }
    return velocity;
  }

  int calls = 0;  // under context 0
};

class PaddedInversionTest : public testing::TestWithParam<Sampler> {};

TEST_P(PaddedInversionTest, NoiseWithAnActorsPaddingReproducesTheActions) {
  DriftingPadding field;
  const Matrix wanted = Matrix{{1.5f, -0.5f}, {0.5f, 2}};
  const Inversion found =
      PaddedInverter(1, 2).Invert(GetParam(), field, {wanted, Matrix::Ones(2, 2)}, {}).value();
  EXPECT_EQ(found.calls[0] + GetParam().calls_per_decode(), field.calls);

  const Matrix decoded = Decode(GetParam(), field, AllRows(2), found.noise).value();
  for (int row = 0; row < 2; ++row) {
    EXPECT_EQ(found.noise(row, 1), PaddingNoise(1));
    EXPECT_EQ(found.noise(row, 3), PaddingNoise(3));
    const Eigen::RowVector2f actions(decoded(row, 0), decoded(row, 2));
    EXPECT_NEAR((actions - wanted.row(row)).squaredNorm() / 2, found.error[row], 1e-7);
    EXPECT_LT(found.error[row], 2e-4);
  }
}

TEST_P(PaddedInversionTest, ALaterWindowStartsFromThePathOfAnEarlierOne) {
  DriftingPadding field;
  PaddedInverter inverter(1, 2);
  const auto invert = [&](float action) {
    return inverter.Invert(GetParam(), field, {Matrix{{action, -0.5f}}}, {}).value();
  };
  const Inversion first = invert(1.5f);
  const Inversion later = invert(1.51f);
  EXPECT_LT(later.error[0], 1e-4);
  EXPECT_LE(later.calls[0], 2 * GetParam().calls_per_decode());
  EXPECT_GT(first.calls[0], 2 * later.calls[0]);
}

TEST(Padding, AVersionWithNoSpreadThereEmitsWhatInversionAssumes) {
  const PolicySpec spec = {
      .action_names = {"a"}, .horizon = 2, .noise_width = 2, .feature_size = 1};
  TensorFile tensors;
  tensors.Put("spread", {2, 2}, std::vector(4, 0.f));
  const Actor still = Actor::Parse(Actor::Seal(tensors, "reach", 1, spec)).value();
  EXPECT_THAT(still.Mean(std::vector{0.f}).value(),
              testing::ElementsAre(0, PaddingNoise(1), 0, PaddingNoise(3)));
}

INSTANTIATE_TEST_SUITE_P(Samplers, PaddedInversionTest,
                         testing::Values(Sampler{}, Sampler{.method = Sampler::Method::kMidpoint}));

}  // namespace
}  // namespace nudge::test
