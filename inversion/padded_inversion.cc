#include "inversion/padded_inversion.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "domain/padding_noise.h"
#include "domain/status_macros.h"
#include "inversion/sampler.h"

namespace nudge {
namespace {

constexpr int kMaxPasses = 4;

// A row goes round again while its error is above this and the last pass at least halved it.
constexpr float kSettledError = 1e-4f;

// The real columns of a padded field. Recording, it lets the padding flow freely and keeps its
// path; otherwise it holds the padding on that path.
class RealColumns : public VelocityField {
 public:
  RealColumns(VelocityField& field, int width, int noise_width)
      : field_(field), width_(width), noise_width_(noise_width) {}

  // Context i is from now on the field's context `contexts[i]`.
  void Select(std::vector<int> contexts) { contexts_ = std::move(contexts); }

  Matrix Widened(const Matrix& x) const {
    Matrix wide(x.rows(), x.cols() / width_ * noise_width_);
    for (Eigen::Index i = 0; i < wide.cols(); ++i) wide.col(i).setConstant(PaddingNoise(i));
    Rows(wide, noise_width_).leftCols(width_) = Rows(x, width_);
    return wide;
  }

  // The true decode of `noise`, with the fixed padding, for every selected context.
  absl::StatusOr<Matrix> DecodeAndRecord(const Sampler& sampler, const Matrix& noise) {
    Recorder recorder(*this);
    NUDGE_ASSIGN_OR_RETURN(const Matrix wide, Decode(sampler, recorder, contexts_, Widened(noise)));
    return Narrowed(wide);
  }

  absl::StatusOr<Matrix> Velocity(std::span<const int> contexts, const Matrix& x,
                                  float t) override {
    std::vector<int> own;
    for (const int context : contexts) own.push_back(contexts_[context]);
    Matrix wide(x.rows(), x.cols() / width_ * noise_width_);
    for (Eigen::Index row = 0; row < wide.rows(); ++row) wide.row(row) = OnPath(own[row], t);
    Rows(wide, noise_width_).leftCols(width_) = Rows(x, width_);
    NUDGE_ASSIGN_OR_RETURN(const Matrix velocity, field_.Velocity(own, wide, t));
    return Narrowed(velocity);
  }

 private:
  class Recorder : public VelocityField {
   public:
    explicit Recorder(RealColumns& owner) : owner_(owner) {}

    absl::StatusOr<Matrix> Velocity(std::span<const int> contexts, const Matrix& x,
                                    float t) override {
      for (Eigen::Index row = 0; row < x.rows(); ++row) {
        owner_.paths_[contexts[row]][t] = x.row(row);
      }
      return owner_.field_.Velocity(contexts, x, t);
    }

   private:
    RealColumns& owner_;
  };

  // A batch of flat chunks, seen as all their rows.
  static Eigen::Map<Matrix> Rows(Matrix& chunks, int width) {
    return {chunks.data(), chunks.size() / width, width};
  }
  static Eigen::Map<const Matrix> Rows(const Matrix& chunks, int width) {
    return {chunks.data(), chunks.size() / width, width};
  }

  Matrix Narrowed(const Matrix& wide) const {
    Matrix x(wide.rows(), wide.cols() / noise_width_ * width_);
    Rows(x, width_) = Rows(wide, noise_width_).leftCols(width_);
    return x;
  }

  const Eigen::RowVectorXf& OnPath(int context, float t) const {
    const auto distance = [t](const auto& point) { return std::abs(point.first - t); };
    return std::ranges::min_element(paths_.at(context), {}, distance)->second;
  }

  VelocityField& field_;
  int width_;
  int noise_width_;
  std::vector<int> contexts_;
  std::map<int, std::map<float, Eigen::RowVectorXf>> paths_;  // by the field's context, then time
};

}  // namespace

absl::StatusOr<Inversion> InvertPadded(const Sampler& sampler, VelocityField& field,
                                       const InversionProblem& problem, int width, int noise_width,
                                       const InversionOptions& options) {
  const Eigen::Index count = problem.actions.rows();
  RealColumns real(field, width, noise_width);
  Inversion best = {.noise = Matrix::Zero(count, problem.actions.cols()),
                    .error = std::vector(count, std::numeric_limits<float>::max()),
                    .calls = std::vector(count, 0)};
  std::vector<int> active = AllRows(count);
  real.Select(active);
  NUDGE_RETURN_IF_ERROR(real.DecodeAndRecord(sampler, best.noise).status());
  for (int pass = 0; pass < kMaxPasses && !active.empty(); ++pass) {
    real.Select(active);
    const InversionProblem part = {.actions = RowsOf(problem.actions, active),
                                   .mask = RowsOf(problem.mask, active)};
    NUDGE_ASSIGN_OR_RETURN(const Inversion held, Invert(sampler, real, part, options));
    NUDGE_ASSIGN_OR_RETURN(const Matrix decoded, real.DecodeAndRecord(sampler, held.noise));
    std::vector<int> gaining;
    for (std::size_t i = 0; i < active.size(); ++i) {
      const int row = active[i];
      const float error = (decoded.row(i) - part.actions.row(i)).cwiseAbs2().dot(part.mask.row(i)) /
                          part.mask.row(i).sum();
      // With the decode that gave this pass its path, and the solver's own check.
      best.calls[row] += held.calls[i] + 2 * sampler.calls_per_decode();
      // Another pass mends only what the padding's path is to blame for.
      if (error > kSettledError && error > 2 * held.error[i] && error < best.error[row] / 2) {
        gaining.push_back(row);
      }
      if (error < best.error[row]) {
        best.error[row] = error;
        best.noise.row(row) = held.noise.row(i);
      }
    }
    active = std::move(gaining);
  }
  best.noise = real.Widened(best.noise);
  return best;
}

}  // namespace nudge
