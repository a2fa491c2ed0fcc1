#include "inversion/invert.h"

#include <cmath>
#include <functional>

#include "inversion/sampler.h"
#include "tests/support/fixtures.h"

namespace nudge {

void PrintTo(const Sampler& sampler, std::ostream* out) {
  *out << (sampler.method == Sampler::Method::kEuler ? "Euler" : "Midpoint") << "From"
       << sampler.t_noise;
}

}  // namespace nudge

namespace nudge::test {
namespace {

using Method = Sampler::Method;
using testing::Each;

// An elementwise velocity v(x, t, context) that counts its evaluations.
class Field : public VelocityField {
 public:
  explicit Field(std::function<float(float, float, int)> velocity)
      : velocity_(std::move(velocity)) {}

  absl::StatusOr<Matrix> Velocity(std::span<const int> contexts, const Matrix& x,
                                  float t) override {
    Matrix v = x;
    for (int i = 0; i < v.size(); ++i)
      v.data()[i] = velocity_(x.data()[i], t, contexts[i / x.cols()]);
    for (const int context : contexts) ++calls[context];
    return v;
  }

  std::map<int, int> calls;

 private:
  std::function<float(float, float, int)> velocity_;
};

Matrix Noise(int rows) {
  Matrix noise(rows, 6);
  for (int i = 0; i < noise.size(); ++i)
    noise.data()[i] = 1.5f * std::sin(1.7f * static_cast<float>(i));
  return noise;
}

float Curved(float x, float t, int context) { return std::sin(x + t) - 0.5f * x + 0.1f * context; }

class EverySampler : public testing::TestWithParam<Sampler> {};

INSTANTIATE_TEST_SUITE_P(Inversion, EverySampler,
                         testing::Values(Sampler{Method::kEuler, 10, 0, 1},
                                         Sampler{Method::kEuler, 10, 1, 0},
                                         Sampler{Method::kMidpoint, 10, 0, 1},
                                         Sampler{Method::kMidpoint, 4, 1, 0}),
                         testing::PrintToStringParamName());

TEST_P(EverySampler, DecodesLinearFieldsToTheirClosedForms) {
  const Sampler sampler = GetParam();
  const bool euler = sampler.method == Method::kEuler;
  const double h = (sampler.t_action - sampler.t_noise) / sampler.steps;
  Field decay([](float x, float, int) { return -x; });
  const float kept = std::pow(euler ? 1 - h : 1 - h + h * h / 2, sampler.steps);
  EXPECT_TRUE(Decode(sampler, decay, AllRows(1), Noise(1))->isApprox(kept * Noise(1)));

  // The midpoint rule integrates t exactly, and Euler falls short by h/2 per unit of time.
  Field clock([](float, float t, int) { return t; });
  const double span = sampler.t_action - sampler.t_noise;
  EXPECT_NEAR(Decode(sampler, clock, AllRows(1), Matrix::Zero(1, 1))->value(),
              span / 2 - (euler ? span * h / 2 : 0), 1e-6);
}

TEST_P(EverySampler, BothSolversRecoverTheNoiseAndCountTheirCalls) {
  const Sampler sampler = GetParam();
  Field field(Curved);
  const Matrix actions = Decode(sampler, field, AllRows(5), Noise(5)).value();

  const Inversion paper = Invert(sampler, field, {actions}, kPaperSolver).value();
  EXPECT_TRUE(paper.noise.isApprox(Noise(5), 1e-4));
  EXPECT_THAT(paper.calls, Each(16 * sampler.calls_per_decode()));

  field.calls.clear();
  const Inversion ours = Invert(sampler, field, {actions}, {}).value();
  EXPECT_TRUE(ours.noise.isApprox(Noise(5), 2e-2));
  EXPECT_THAT(ours.error, Each(testing::Lt(1e-4)));
  for (int row = 0; row < 5; ++row) {
    EXPECT_EQ(ours.calls[row] + sampler.calls_per_decode(), field.calls[row]);
    EXPECT_LT(ours.calls[row], paper.calls[row] / 3);
  }
}

TEST(Inversion, AnEasyRowStopsBeforeAHardOne) {
  Field field([](float x, float, int context) { return context == 0 ? 0 : 6 * std::sin(x); });
  const Inversion result = Invert({}, field, {Noise(2)}, {}).value();
  EXPECT_EQ(result.calls[0], 11);
  EXPECT_GT(result.calls[1], 20);
}

TEST(Inversion, ConvergesWhereThePlainIterationDiverges) {
  Field field([](float x, float t, int) { return t > 0.85f ? 15 * x : 0; });  // |h·v'| = 1.5
  const InversionProblem problem = {Noise(1)};
  EXPECT_GT(Invert({}, field, problem, kPaperSolver)->error[0], 1);
  EXPECT_LT(Invert({}, field, problem, {})->error[0], 1e-4);
}

TEST(Inversion, NeverGivesATargetThatIsNotFiniteOrOutOfBounds) {
  for (const float wild : {NAN, INFINITY, 1e30f, 1e3f}) {
    Field field([wild](float x, float, int context) { return context == 0 ? wild * x : -x; });
    for (const InversionOptions& options : {InversionOptions{}, kPaperSolver}) {
      const Inversion result = Invert({}, field, {Noise(2)}, options).value();
      EXPECT_TRUE((result.noise.array().abs() <= kNoiseBound).all()) << result.noise;
      EXPECT_TRUE(std::isfinite(result.error[0]));
      EXPECT_LT(result.error[1], 1e-4) << "a bad row must not spoil its batch";
    }
  }
}

TEST(Inversion, AnActionOutOfReachGetsTheNearestAtABoundedCost) {
  // The last step ends at tanh(x / 2), so nothing past 1 can be produced.
  Field field([](float x, float t, int) { return t > 0.85f ? 10 * (std::tanh(x / 2) - x) : 0; });
  Matrix actions(1, 2);
  actions << 1.5f, 0.2f;
  const Inversion result = Invert({}, field, {actions}, {}).value();
  const Matrix decoded = Decode({}, field, AllRows(1), result.noise).value();
  EXPECT_NEAR(decoded(0, 0), 1, 0.05);
  EXPECT_NEAR(decoded(0, 1), 0.2, 0.1);
  EXPECT_LE(result.calls[0], 280);
}

TEST(Inversion, IsNeverWorseThanZeroNoise) {
  // Any noise but a tiny one explodes.
  Field field([](float x, float, int) { return std::abs(x) > 0.01f ? 1e3f * x * x : 0; });
  const Matrix actions = Matrix::Constant(1, 2, -0.5f);
  EXPECT_LE(Invert({}, field, {actions}, {})->error[0], 0.25f);
}

TEST(Inversion, TheErrorIsThatOfBoundedNoiseOnTheMaskedElements) {
  Field still([](float, float, int) { return 0; });
  Matrix actions(1, 2);
  actions << 10, 20;
  Matrix mask(1, 2);
  mask << 1, 0;
  const Inversion result = Invert({}, still, {actions, mask}, {}).value();
  EXPECT_EQ(result.noise(0, 0), kNoiseBound);
  EXPECT_FLOAT_EQ(result.error[0], 4);
}

}  // namespace
}  // namespace nudge::test
