#include "inversion/padded_inversion.h"

#include <algorithm>
#include <cmath>

#include "domain/padding_noise.h"
#include "domain/status_macros.h"
#include "inversion/sampler.h"

namespace nudge {
namespace {

using Path = PaddedInverter::Path;

// Presents only the real action columns of a padded field. DecodeAndRecord lets the padding flow
// freely and records its path, and Velocity holds the padding on that path.
class RealColumns : public VelocityField {
 public:
  RealColumns(VelocityField& field, int width, int noise_width, Eigen::Index contexts)
      : paths(contexts), field_(field), width_(width), noise_width_(noise_width) {}

  std::vector<Path> paths;  // by context

  Matrix Widened(const Matrix& x) const {
    Matrix wide(x.rows(), x.cols() / width_ * noise_width_);
    for (Eigen::Index i = 0; i < wide.cols(); ++i) wide.col(i).setConstant(PaddingNoise(i));
    Rows(wide, noise_width_).leftCols(width_) = Rows(x, width_);
    return wide;
  }

  // The true decode of `noise`, with the fixed padding.
  absl::StatusOr<Matrix> DecodeAndRecord(const Sampler& sampler, std::span<const int> contexts,
                                         const Matrix& noise) {
    Recorder recorder(*this);
    NUDGE_ASSIGN_OR_RETURN(const Matrix wide, Decode(sampler, recorder, contexts, Widened(noise)));
    return Narrowed(wide);
  }

  absl::StatusOr<Matrix> Velocity(std::span<const int> contexts, const Matrix& x,
                                  float t) override {
    Matrix wide(x.rows(), x.cols() / width_ * noise_width_);
    for (Eigen::Index row = 0; row < wide.rows(); ++row) wide.row(row) = OnPath(contexts[row], t);
    Rows(wide, noise_width_).leftCols(width_) = Rows(x, width_);
    NUDGE_ASSIGN_OR_RETURN(const Matrix velocity, field_.Velocity(contexts, wide, t));
    return Narrowed(velocity);
  }

 private:
  class Recorder : public VelocityField {
   public:
    explicit Recorder(RealColumns& owner) : owner_(owner) {}

    absl::StatusOr<Matrix> Velocity(std::span<const int> contexts, const Matrix& x,
                                    float t) override {
      for (Eigen::Index row = 0; row < x.rows(); ++row) {
        owner_.paths[contexts[row]][t] = x.row(row);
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
    return std::ranges::min_element(paths[context], {}, distance)->second;
  }

  VelocityField& field_;
  int width_;
  int noise_width_;
};

}  // namespace

absl::StatusOr<Inversion> PaddedInverter::Invert(const Sampler& sampler, VelocityField& field,
                                                 const InversionProblem& problem,
                                                 const InversionOptions& options) {
  RealColumns real(field, width_, noise_width_, problem.actions.rows());
  const Decoder decode = std::bind_front(&RealColumns::DecodeAndRecord, &real, sampler);
  Lock lock(mutex_);
  real.paths[0] = last_path_;
  lock.unlock();
  const bool drafted = real.paths[0].empty();
  if (drafted) {
    NUDGE_RETURN_IF_ERROR(decode(AllRows(1), Matrix::Zero(1, problem.actions.cols())).status());
  }
  std::fill(real.paths.begin() + 1, real.paths.end(), real.paths[0]);
  NUDGE_ASSIGN_OR_RETURN(Inversion found,
                         InvertApproximated(sampler, real, decode, problem, options));
  found.noise = real.Widened(found.noise);
  if (drafted) found.calls[0] += sampler.calls_per_decode();

  // The path of a window that could not be solved may be far off, so it is not reused.
  const auto best = std::ranges::min_element(found.error);
  lock.lock();
  last_path_ = *best <= options.good_error ? real.paths[best - found.error.begin()] : Path();
  return found;
}

}  // namespace nudge
