#include "inversion/invert.h"

#include <algorithm>
#include <cmath>

#include "domain/status_macros.h"
#include "inversion/candidates.h"
#include "inversion/reverse.h"
#include "inversion/sampler.h"

namespace nudge {
namespace {

// A row with a larger round-trip MSE is compared with zero noise, which can beat a converged solve
// where a policy hardly responds to noise. That is not worth a decode for smaller errors, where
// zero noise has never been seen to win.
constexpr float kCompareWithZero = 3e-5f;

// With an approximate field, a row is solved again while its error is above this and the last pass
// at least halved it. An MSE of 3e-4 is under 2% of an action's standard deviation, which is far
// below the actor's own error.
constexpr float kSettledError = 3e-4f;
constexpr int kMostPasses = 4;

// The size of Descend's first step, as an RMS of noise, and the factors by which it changes after a
// step that lowered the error and after one that did not.
constexpr float kFirstStride = 0.3f;
constexpr float kLonger = 1.5f;
constexpr float kShorter = 0.4f;

// Counts the evaluations of each context.
class MeteredField : public VelocityField {
 public:
  MeteredField(VelocityField& field, Eigen::Index contexts) : calls(contexts), field_(field) {}

  absl::StatusOr<Matrix> Velocity(std::span<const int> contexts, const Matrix& x,
                                  float t) override {
    if (contexts.empty()) return x;
    for (const int context : contexts) ++calls[context];
    return field_.Velocity(contexts, x, t);
  }

  std::vector<int> calls;

 private:
  VelocityField& field_;
};

// A flow tends to move an action in the same direction as its noise, so the remaining error
// s = actions − decode(z) is a descent direction that needs no gradient:
//
//   z ← z + stride · s / RMS(s),   kept only if the error falls
//
// `affordable` returns the rows that have calls left for another step.
template <typename Affordable>
absl::Status Descend(Candidates& best, Affordable affordable) {
  std::vector<float> strides(best.error().size(), kFirstStride);
  for (std::vector<int> rows = affordable(); !rows.empty(); rows = affordable()) {
    Matrix noise = RowsOf(best.noise(), rows);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      noise.row(i) += strides[rows[i]] * std::sqrt(static_cast<float>(noise.cols())) *
                      best.Shortfall(rows[i]).normalized();
    }
    NUDGE_ASSIGN_OR_RETURN(const std::vector<bool> better, best.Try(rows, noise));
    for (std::size_t i = 0; i < rows.size(); ++i)
      strides[rows[i]] *= better[i] ? kLonger : kShorter;
  }
  return absl::OkStatus();
}

// Handles rows whose error is still over `good_error`. Their actions are usually ones that the
// policy cannot produce, so the sampler's last steps have no inverse and the solver diverges. It
// solves again without the last one or two steps, and then descends from the best noise so far.
absl::Status Rescue(const Sampler& sampler, MeteredField& field, const Matrix& actions,
                    const InversionOptions& options, Candidates& best) {
  const std::vector<int> before = field.calls;
  const auto affordable = [&] {
    std::vector<int> rows = best.WorseThan(options.good_error);
    std::erase_if(rows, [&](int row) {
      return field.calls[row] - before[row] >= options.rescue_decodes * sampler.calls_per_decode();
    });
    return rows;
  };
  for (int skipped = 1; skipped <= std::min(2, sampler.steps - 1); ++skipped) {
    std::vector<int> rows = affordable();
    // The second try is less exact, so it is only for rows that the first left far off.
    if (skipped > 1)
      std::erase_if(rows, [&](int row) { return best.error()[row] < 10 * options.good_error; });
    NUDGE_ASSIGN_OR_RETURN(const Matrix noise, Reverse(sampler, field, rows, RowsOf(actions, rows),
                                                       options.tolerance, skipped));
    NUDGE_RETURN_IF_ERROR(best.Try(rows, noise).status());
  }
  return Descend(best, affordable);
}

struct Effort {
  int passes;
  float compare_with_zero;  // above this error
};

absl::StatusOr<Inversion> Solve(const Sampler& sampler, VelocityField& field, const Decoder& decode,
                                const InversionProblem& problem, const InversionOptions& options,
                                Effort effort) {
  const Matrix& actions = problem.actions;
  const bool plain = options.plain_iterations > 0;
  MeteredField metered(field, actions.rows());
  Candidates best(
      [&](std::span<const int> rows, const Matrix& noise) {
        for (const int row : rows) metered.calls[row] += sampler.calls_per_decode();
        return decode(rows, noise);
      },
      problem);

  std::vector<int> rows = AllRows(actions.rows());
  for (int pass = 0; pass < (plain ? 1 : effort.passes) && !rows.empty(); ++pass) {
    NUDGE_ASSIGN_OR_RETURN(
        const Matrix noise,
        plain ? ReversePlainly(sampler, metered, actions, options.plain_iterations)
              : Reverse(sampler, metered, rows, RowsOf(actions, rows), options.tolerance));
    const std::vector<float> before = best.error();
    NUDGE_RETURN_IF_ERROR(best.Try(rows, noise).status());
    std::erase_if(rows, [&](int row) {
      return best.error()[row] <= kSettledError || best.error()[row] > before[row] / 2;
    });
  }
  if (!plain) {
    const std::vector<int> rough = best.WorseThan(effort.compare_with_zero);
    NUDGE_RETURN_IF_ERROR(best.Try(rough, Matrix::Zero(rough.size(), actions.cols())).status());
    if (!best.WorseThan(options.good_error).empty()) {
      NUDGE_RETURN_IF_ERROR(Rescue(sampler, metered, actions, options, best));
    }
  }
  for (int& calls : metered.calls) calls -= sampler.calls_per_decode();
  return Inversion{best.noise(), best.error(), metered.calls};
}

}  // namespace

absl::StatusOr<Inversion> Invert(const Sampler& sampler, VelocityField& field,
                                 const InversionProblem& problem, const InversionOptions& options) {
  const auto decode = [&](std::span<const int> rows, const Matrix& noise) {
    return Decode(sampler, field, rows, noise);
  };
  return Solve(sampler, field, decode, problem, options, {1, kCompareWithZero});
}

// Policies with padded noise are usually large, and their decodes expensive. So zero noise is tried
// only for rows that would otherwise need a rescue.
absl::StatusOr<Inversion> InvertApproximated(const Sampler& sampler, VelocityField& field,
                                             const Decoder& decode, const InversionProblem& problem,
                                             const InversionOptions& options) {
  return Solve(sampler, field, decode, problem, options, {kMostPasses, options.good_error});
}

}  // namespace nudge
