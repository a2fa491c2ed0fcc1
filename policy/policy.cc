#include "policy/policy.h"

#include <algorithm>
#include <cmath>

#include "domain/status_macros.h"
#include "domain/validation.h"
#include "inversion/invert.h"
#include "inversion/sampler.h"
#include "policy/runtime.h"

namespace nudge {
namespace {

// In the policy's scaled units. Rounding gives about 1e-6, and one step too few 1e-2 or more.
constexpr float kCheckTolerance = 1e-3f;

std::vector<float> RowVector(const Matrix& matrix, Eigen::Index row) {
  return {matrix.row(row).begin(), matrix.row(row).end()};
}

}  // namespace

absl::StatusOr<Policy> Policy::Create(Bundle bundle, std::shared_ptr<const Runtime> runtime) {
  Policy policy(std::move(bundle), std::move(runtime));
  NUDGE_RETURN_IF_ERROR(At((policy.bundle_.folder / "check.safetensors").string(), policy.Check()));
  return policy;
}

absl::Status Policy::Check() const {
  const TensorFile& file = bundle_.check;
  const int width = spec().action_size();
  NUDGE_ASSIGN_OR_RETURN(const auto states, file.Floats("state", {kAnySize, spec().state_size()}));
  const std::int64_t count = states.shape[0];
  if (count == 0) return Invalid("it has no rows");
  NUDGE_ASSIGN_OR_RETURN(const auto noise,
                         file.Floats("noise", {count, spec().horizon, spec().noise_width}));
  NUDGE_ASSIGN_OR_RETURN(const auto wanted, file.Floats("actions", {count, spec().horizon, width}));
  std::vector<Observation> observations(count);
  for (std::int64_t i = 0; i < count; ++i) {
    observations[i].state.assign(states.Row(i).begin(), states.Row(i).end());
  }
  NUDGE_ASSIGN_OR_RETURN(const auto actions, Decode(observations, noise.values));
  for (std::size_t i = 0; i < actions.size(); ++i) {
    const float expected = wanted.values[i];
    const float allowed = kCheckTolerance * (bundle_.coding.scale[i % width] + std::abs(expected));
    if (std::abs(actions[i] - expected) > allowed) {
      return Invalid("the policy decodes '", spec().action_names[i % width], "' to ", actions[i],
                     " where its own sampler gave ", expected,
                     "; check the weights, and the sampler and scaling in policy.json");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<float>> Policy::Decode(std::span<const Observation> observations,
                                                  std::span<const float> noise,
                                                  const std::string& instruction) const {
  const int count = static_cast<int>(observations.size());
  for (const Observation& observation : observations) {
    NUDGE_RETURN_IF_ERROR(CheckObservation(observation, spec()));
  }
  NUDGE_RETURN_IF_ERROR(CheckValues("noise", noise, count * spec().noise_size()));
  NUDGE_ASSIGN_OR_RETURN(const Encoding encoding, runtime_->Encode(observations, instruction));
  NUDGE_ASSIGN_OR_RETURN(
      const Matrix coded,
      nudge::Decode(bundle_.sampler, *encoding.field, AllRows(count),
                    Eigen::Map<const Matrix>(noise.data(), count, spec().noise_size())));
  std::vector<float> actions(static_cast<std::size_t>(count) * spec().chunk_size());
  for (std::ptrdiff_t row = 0; row < count * spec().horizon; ++row) {
    bundle_.coding.Decode(observations[row / spec().horizon].state,
                          coded.data() + row * spec().noise_width,
                          &actions[row * spec().action_size()]);
  }
  if (!std::ranges::all_of(actions, [](float value) { return std::isfinite(value); })) {
    return absl::InternalError("the policy gave an action that is not finite");
  }
  return actions;
}

absl::StatusOr<std::vector<Inverted>> Policy::Invert(std::span<const Demonstrated> windows,
                                                     const std::string& instruction,
                                                     const InversionOptions& options) const {
  const int count = static_cast<int>(windows.size());
  const int width = spec().action_size();
  const Matrix zeros = Matrix::Zero(count, spec().noise_size());
  InversionProblem problem = {.actions = zeros, .mask = zeros, .bound = zeros};
  std::vector<Observation> observations;
  for (int i = 0; i < count; ++i) {
    const auto& [observation, actions] = windows[i];
    const int rows = std::clamp(static_cast<int>(actions.size()) / width, 1, spec().horizon);
    NUDGE_RETURN_IF_ERROR(CheckObservation(observation, spec()));
    NUDGE_RETURN_IF_ERROR(CheckValues("actions", actions, rows * width));
    observations.push_back(observation);
    for (int row = 0; row < spec().horizon; ++row) {
      const int first = row * spec().noise_width;
      bundle_.coding.Encode(observation.state, &actions[std::min(row, rows - 1) * width],
                            &problem.actions(i, first));
      problem.mask.row(i).segment(first, width).setConstant(row < rows);
      problem.bound.row(i).segment(first, width).setConstant(kNoiseBound);
    }
  }
  NUDGE_ASSIGN_OR_RETURN(const Encoding encoding, runtime_->Encode(observations, instruction));
  NUDGE_ASSIGN_OR_RETURN(const Inversion inversion,
                         nudge::Invert(bundle_.sampler, *encoding.field, problem, options));
  std::vector<Inverted> results;
  results.reserve(count);
  for (int i = 0; i < count; ++i) {
    results.push_back({RowVector(encoding.features, i), RowVector(inversion.noise, i),
                       inversion.error[i], inversion.calls[i]});
  }
  return results;
}

}  // namespace nudge
