#include "inversion/prefix.h"

#include <array>
#include <cmath>
#include <limits>
#include <vector>

#include "domain/policy_spec.h"
#include "domain/status_macros.h"
#include "inversion/anderson.h"
#include "inversion/sampler.h"

namespace nudge {
namespace {

constexpr std::array kContext = {0};

// With at least this many steps, the path is smooth enough for the first two passes to evaluate
// only every third and every second step. Ten steps then cost 3 + 5 + 10 calls and a decode. With
// fewer steps, the first pass is left out and the second evaluates every step.
constexpr int kManySteps = 8;
constexpr int kSketchStride = 3;
constexpr int kFlowStride = 2;

// Without a bound, one extreme chunk would make the next chunk's noise more extreme still. It is
// wider than kNoiseBound, which would put many prefixes out of reach and is needed only for actors.
constexpr float kHeadBound = 2 * kNoiseBound;

Matrix Reshaped(const Matrix& values, Eigen::Index rows) {
  return Eigen::Map<const Matrix>(values.data(), rows, values.size() / rows);
}

// Leaves noise that is not finite as it is, to be refused.
Matrix Bounded(const Matrix& noise) {
  return noise.allFinite() ? Matrix(noise.cwiseMin(kHeadBound).cwiseMax(-kHeadBound)) : noise;
}

// Works on chunks [horizon, noise_width]. The "head" is their top left corner [d, actions], which
// must decode to the prefix.
class PrefixSolver {
 public:
  PrefixSolver(const Sampler& sampler, VelocityField& field, const PrefixProblem& problem)
      : sampler_(sampler), field_(field), problem_(problem), prefix_(problem.prefix) {}

  absl::StatusOr<Matrix> NoiseFromBothEnds() {
    const bool many = sampler_.steps >= kManySteps;
    Path path = StraightPath();
    if (many) NUDGE_RETURN_IF_ERROR(SolveHead(path, kSketchStride));
    NUDGE_RETURN_IF_ERROR(FlowTheRest(path, many ? kFlowStride : 1));
    NUDGE_RETURN_IF_ERROR(SolveHead(path, 1));
    return WithHead(problem_.draw, Bounded(Head(path[0].x)));
  }

  // Decodes a draft, overwrites its head, and takes explicit steps back.
  absl::StatusOr<Matrix> NoiseAsPublished() {
    NUDGE_ASSIGN_OR_RETURN(const Matrix draft, DecodeChunk(problem_.draw));
    Sampler backwards = sampler_;
    std::swap(backwards.t_noise, backwards.t_action);
    calls_ += sampler_.calls_per_decode();
    NUDGE_ASSIGN_OR_RETURN(const Matrix reversed, Decode(backwards, field_, kContext,
                                                         Reshaped(WithHead(draft, prefix_), 1)));
    Matrix noise = problem_.draw;
    noise.topRows(prefix_.rows()) =
        Bounded(Reshaped(reversed, noise.rows()).topRows(prefix_.rows()));
    return noise;
  }

  // The gap is infinite if anything is not finite.
  absl::StatusOr<PrefixSolution> Try(Matrix noise) {
    PrefixSolution tried = {.noise = std::move(noise),
                            .gap = std::numeric_limits<float>::infinity()};
    if (!tried.noise.allFinite()) return tried;
    NUDGE_ASSIGN_OR_RETURN(tried.chunk, DecodeChunk(tried.noise));
    if (tried.chunk.allFinite()) {
      tried.gap = (Head(tried.chunk) - prefix_).norm() / std::sqrt(prefix_.size());
    }
    return tried;
  }

  int calls() const { return calls_; }

 private:
  // Where a step starts.
  struct Waypoint {
    Matrix x;
    Matrix head_move;  // empty if the step was not evaluated
  };

  using Path = std::vector<Waypoint>;

  // The head goes from zero to the prefix, and the later rows from the draw to its last row.
  Path StraightPath() const {
    const Matrix start = WithHead(problem_.draw, Matrix::Zero(prefix_.rows(), prefix_.cols()));
    const Matrix end =
        WithHead(WithHead(start, prefix_.bottomRows(1).replicate(start.rows(), 1)), prefix_);
    Path path(sampler_.steps);
    for (int step = 0; step < sampler_.steps; ++step) {
      path[step].x = start + (end - start) * (static_cast<float>(step) / sampler_.steps);
    }
    return path;
  }

  // Backwards from the prefix, with one iteration of x ← y − Δ(x) on every `stride`th step.
  absl::Status SolveHead(Path& path, int stride) {
    Matrix y = prefix_;
    Matrix last_move = y - Head(path.back().x);
    if (path.back().head_move.size()) last_move = path.back().head_move;
    for (int step = sampler_.steps - 1; step >= 0; --step) {
      Waypoint& point = path[step];
      Matrix x = y - last_move;
      if (stride == 1 || (step > 0 && (sampler_.steps - 1 - step) % stride == 0)) {
        // The forward pass's evaluation is a free earlier iterate, which makes this a secant step.
        Anderson secant;
        if (point.head_move.size()) {
          secant.Next(Reshaped(Head(point.x), 1), Reshaped(y - point.head_move, 1));
        }
        NUDGE_ASSIGN_OR_RETURN(const Matrix move, Move(WithHead(point.x, x), step));
        x = Reshaped(secant.Next(Reshaped(x, 1), Reshaped(y - Head(move), 1)), x.rows());
      }
      point = {WithHead(std::move(point.x), x)};
      last_move = y - x;
      y = std::move(x);
    }
    return absl::OkStatus();
  }

  // Forwards from the draw, with the head held on the path.
  absl::Status FlowTheRest(Path& path, int stride) {
    Matrix x = problem_.draw;
    Matrix move;
    for (int step = 0; step < sampler_.steps; ++step) {
      Waypoint& point = path[step];
      point.x = WithHead(x, Head(point.x));
      if (step % stride == 0) {
        NUDGE_ASSIGN_OR_RETURN(move, Move(point.x, step));
        point.head_move = Head(move);
      }
      x += move;
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Matrix> Move(const Matrix& x, int step) {
    if (!x.allFinite()) return x;  // a worker would refuse it
    calls_ += sampler_.calls_per_step();
    NUDGE_ASSIGN_OR_RETURN(const Matrix move,
                           StepMove(sampler_, field_, kContext, Reshaped(x, 1), step));
    return Reshaped(move, x.rows());
  }

  absl::StatusOr<Matrix> DecodeChunk(const Matrix& noise) {
    calls_ += sampler_.calls_per_decode();
    const Matrix flat = Reshaped(noise, 1);
    NUDGE_ASSIGN_OR_RETURN(const Matrix chunk, problem_.decode
                                                   ? problem_.decode(flat)
                                                   : Decode(sampler_, field_, kContext, flat));
    return Reshaped(chunk, noise.rows());
  }

  Matrix Head(const Matrix& x) const { return x.topLeftCorner(prefix_.rows(), prefix_.cols()); }

  static Matrix WithHead(Matrix x, const Matrix& head) {
    x.topLeftCorner(head.rows(), head.cols()) = head;
    return x;
  }

  const Sampler& sampler_;
  VelocityField& field_;
  const PrefixProblem& problem_;
  const Matrix& prefix_;
  int calls_ = 0;
};

}  // namespace

absl::StatusOr<PrefixSolution> InvertPrefix(const Sampler& sampler, VelocityField& field,
                                            const PrefixProblem& problem,
                                            const PrefixOptions& options) {
  using Solver = PrefixOptions::Solver;
  PrefixSolver solver(sampler, field, problem);
  Matrix noise = problem.draw;
  if (options.solver != Solver::kNone) {
    NUDGE_ASSIGN_OR_RETURN(noise, options.solver == Solver::kPaper ? solver.NoiseAsPublished()
                                                                   : solver.NoiseFromBothEnds());
  }
  NUDGE_ASSIGN_OR_RETURN(PrefixSolution best, solver.Try(std::move(noise)));
  if ((options.solver == Solver::kDefault && best.gap > options.max_gap) ||
      (options.solver != Solver::kNone && std::isinf(best.gap))) {
    NUDGE_ASSIGN_OR_RETURN(PrefixSolution plain, solver.Try(problem.draw));
    if (plain.gap <= best.gap) best = std::move(plain);
    best.fell_back = true;
  }
  best.calls = solver.calls();
  return best;
}

}  // namespace nudge
