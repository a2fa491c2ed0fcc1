#include "inversion/prefix.h"

#include <cmath>
#include <functional>

#include "inversion/sampler.h"
#include "tests/support/fixtures.h"

namespace nudge::test {
namespace {

using Solver = PrefixOptions::Solver;

// Chunks have 6 rows of 2 actions and one padded column.
class ChunkField : public VelocityField {
 public:
  explicit ChunkField(std::function<Matrix(const Matrix&, float)> velocity)
      : velocity_(std::move(velocity)) {}

  absl::StatusOr<Matrix> Velocity(std::span<const int> /*contexts*/, const Matrix& x,
                                  float t) override {
    ++calls;
    return velocity_(x, t);
  }

  int calls = 0;

 private:
  std::function<Matrix(const Matrix&, float)> velocity_;
};

// Contracts, and pulls each row a little towards the next.
Matrix Coupled(const Matrix& x, float t) {
  Matrix v = -(0.5f + t) * x.array().tanh();
  v.leftCols(15) += 0.1f * x.rightCols(15);
  return v;
}

PrefixProblem Problem() {
  PrefixProblem problem = {.draw = Matrix(6, 3), .prefix = Matrix(2, 2)};
  for (int i = 0; i < 18; ++i) problem.draw.data()[i] = std::sin(1.7f * static_cast<float>(i));
  problem.prefix << 0.5f, -0.4f, 0.6f, -0.2f;
  return problem;
}

PrefixSolution Solve(ChunkField& field, Solver solver, const Sampler& sampler = {}) {
  field.calls = 0;
  const PrefixSolution solution = InvertPrefix(sampler, field, Problem(), {solver}).value();
  EXPECT_EQ(solution.calls, field.calls);
  return solution;
}

TEST(Prefix, HalvesThePublishedGapOfEulerStepsAndNeverTakesMoreCalls) {
  for (const Sampler& sampler : {Sampler{}, Sampler{.steps = 4}, Sampler{.steps = 9},
                                 Sampler{.method = Sampler::Method::kMidpoint, .steps = 3},
                                 Sampler{.t_noise = 1, .t_action = 0}}) {
    ChunkField field([&](const Matrix& x, float t) -> Matrix {
      return sampler.t_noise == 0 ? Coupled(x, t) : Matrix(-Coupled(x, 1 - t));
    });
    const PrefixSolution paper = Solve(field, Solver::kPaper, sampler);
    const PrefixSolution ours = Solve(field, Solver::kDefault, sampler);
    EXPECT_EQ(paper.calls, 3 * sampler.calls_per_decode());
    EXPECT_LE(ours.calls, paper.calls);
    // A midpoint step is nearly its own inverse, which leaves little to gain.
    EXPECT_LT(ours.gap, sampler.method == Sampler::Method::kEuler ? paper.gap / 2 : 0.01f);
    EXPECT_FALSE(ours.fell_back);
  }
}

TEST(Prefix, ChangesOnlyTheFirstRowsOfNoiseAndGivesTheirPlainDecode) {
  ChunkField field(Coupled);
  const PrefixSolution solution = Solve(field, Solver::kDefault);
  EXPECT_EQ(solution.noise.bottomRows(4), Problem().draw.bottomRows(4));
  EXPECT_EQ(solution.noise.col(2), Problem().draw.col(2));
  const Matrix flat = solution.noise.reshaped<Eigen::RowMajor>(1, 18);
  const Matrix decoded = Decode({}, field, AllRows(1), flat).value();
  EXPECT_EQ(solution.chunk, Matrix(decoded.reshaped<Eigen::RowMajor>(6, 3)));
  EXPECT_FLOAT_EQ(solution.gap, (solution.chunk.topLeftCorner(2, 2) - Problem().prefix).norm() / 2);
}

TEST(Prefix, BothSolversMatchTheirClosedForms) {
  ChunkField field([](const Matrix& x, float) -> Matrix { return -x; });
  EXPECT_TRUE(Solve(field, Solver::kDefault)
                  .noise.topLeftCorner(2, 2)
                  .isApprox(Problem().prefix / kKept, 1e-2f));
  EXPECT_TRUE(Solve(field, Solver::kPaper)
                  .noise.topLeftCorner(2, 2)
                  .isApprox(Problem().prefix * std::pow(1.1f, 10.f), 1e-5f));
  EXPECT_EQ(Solve(field, Solver::kNone).noise, Problem().draw);
}

TEST(Prefix, FallsBackWhereThePolicyIgnoresItsNoise) {
  ChunkField field([](const Matrix& x, float) -> Matrix { return -10 * x; });
  const PrefixSolution solution = Solve(field, Solver::kDefault);
  EXPECT_TRUE(solution.fell_back);
  EXPECT_TRUE(solution.noise.allFinite());
  EXPECT_LE(solution.gap, Solve(field, Solver::kNone).gap);
}

TEST(Prefix, FallsBackToTheDrawIfTheInverseIsNotFinite) {
  PrefixProblem problem = Problem();
  problem.prefix *= 100;
  ChunkField field(
      [](const Matrix& x, float) -> Matrix { return (9 - x.array().square()).sqrt() / 9; });
  for (const Solver solver : {Solver::kDefault, Solver::kPaper}) {
    const PrefixSolution solution = InvertPrefix({}, field, problem, {solver}).value();
    EXPECT_TRUE(solution.fell_back);
    EXPECT_EQ(solution.noise, problem.draw);
    EXPECT_TRUE(solution.chunk.allFinite());
  }
}

}  // namespace
}  // namespace nudge::test
