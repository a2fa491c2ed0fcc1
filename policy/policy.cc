#include "policy/policy.h"

#include <algorithm>
#include <cmath>

#include "domain/padding_noise.h"
#include "domain/status_macros.h"
#include "domain/validation.h"
#include "inversion/invert.h"
#include "inversion/padded_inversion.h"
#include "inversion/prefix.h"
#include "inversion/sampler.h"
#include "policy/inversion_problem.h"
#include "policy/observation_file.h"
#include "policy/runtime.h"

namespace nudge {
namespace {

// The check allows an action this relative error, or the bundle's tolerance if that is smaller, on
// top of the tolerance in scaled units.
constexpr float kRounding = 1e-3f;

// Features may differ by this share of their size, which leaves room for a robot whose own copy of
// the policy sees its frames before they are compressed.
constexpr float kFeatureTolerance = 0.05f;

std::vector<float> RowVector(const Matrix& matrix, Eigen::Index row) {
  return {matrix.row(row).begin(), matrix.row(row).end()};
}

absl::StatusOr<std::vector<float>> InRobotUnits(const Bundle& bundle,
                                                std::span<const Observation> observations,
                                                const Matrix& coded) {
  const PolicySpec& spec = bundle.spec;
  std::vector<float> actions(observations.size() * spec.chunk_rows() * spec.action_size());
  float* action = actions.data();
  for (Eigen::Index i = 0; i < std::ssize(observations); ++i) {
    for (int row = 0; row < spec.chunk_rows(); ++row, action += spec.action_size()) {
      bundle.coding.Decode(observations[i].state, row,
                           coded.data() + (i * spec.horizon + row) * spec.noise_width, action);
    }
  }
  if (!std::ranges::all_of(actions, [](float value) { return std::isfinite(value); })) {
    return absl::OutOfRangeError("the policy gave an action that is not finite");
  }
  return actions;
}

// Relative actions are anchored again, at the new chunk's state.
absl::StatusOr<Matrix> CodedPrefix(const Bundle& bundle, const Observation& observation,
                                   std::span<const float> committed) {
  const int width = bundle.spec.action_size();
  const int rows = static_cast<int>(committed.size()) / width;
  if (rows > bundle.spec.chunk_rows() / 2) {
    return Invalid(rows, " rows are committed, which is over half the horizon of ",
                   bundle.spec.chunk_rows());
  }
  NUDGE_RETURN_IF_ERROR(CheckValues("the committed actions", committed, rows * width));
  Matrix prefix(rows, width);
  for (int row = 0; row < rows; ++row) {
    bundle.coding.Encode(observation.state, row, &committed[row * width], &prefix(row, 0));
  }
  return prefix;
}

}  // namespace

absl::Status CheckPrefixOptions(const PrefixOptions& options) {
  if (options.max_gap > 0) return absl::OkStatus();
  return Invalid("max_gap must be above zero, not ", options.max_gap);
}

Policy::Policy(Bundle bundle, std::shared_ptr<const Runtime> runtime)
    : bundle_(std::move(bundle)), runtime_(std::move(runtime)) {
  if (spec().noise_width > spec().action_size()) {
    padded_ = std::make_shared<PaddedInverter>(spec().action_size(), spec().noise_width);
  }
}

absl::StatusOr<Policy> Policy::Create(Bundle bundle, std::shared_ptr<const Runtime> runtime) {
  Policy policy(std::move(bundle), std::move(runtime));
  NUDGE_RETURN_IF_ERROR(At((policy.bundle_.folder / "check.safetensors").string(), policy.Check()));
  return policy;
}

absl::Status Policy::Check() const {
  const TensorFile& file = bundle_.check;
  const int width = spec().action_size();
  NUDGE_ASSIGN_OR_RETURN(const auto observations, ReadObservations(file, spec()));
  const std::int64_t count = std::ssize(observations);
  NUDGE_ASSIGN_OR_RETURN(const auto noise,
                         file.Floats("noise", {count, spec().horizon, spec().noise_width}));
  NUDGE_ASSIGN_OR_RETURN(const auto wanted,
                         file.Floats("actions", {count, spec().chunk_rows(), width}));
  NUDGE_RETURN_IF_ERROR(CheckInputs(observations, InstructionOf(file)));
  NUDGE_ASSIGN_OR_RETURN(const Encoding encoding,
                         runtime_->EncodeUrgently(observations, InstructionOf(file)));
  NUDGE_ASSIGN_OR_RETURN(const auto actions, DecodeEncoded(encoding, observations, noise.values));
  for (std::size_t i = 0; i < actions.size(); ++i) {
    const float expected = wanted.values[i];
    const float allowed = bundle_.tolerance * bundle_.coding.scale[i % width] +
                          std::min(bundle_.tolerance, kRounding) * std::abs(expected);
    if (std::abs(actions[i] - expected) > allowed) {
      return Invalid("the policy decodes '", spec().action_names[i % width], "' to ", actions[i],
                     " where its own sampler gave ", expected,
                     "; check the weights, and the sampler and scaling in policy.json");
    }
  }
  if (!file.Has("features")) return absl::OkStatus();
  NUDGE_ASSIGN_OR_RETURN(const auto features,
                         file.Floats("features", {count, spec().feature_size}));
  for (std::int64_t row = 0; row < count; ++row) {
    NUDGE_RETURN_IF_ERROR(CompareFeatures(RowVector(encoding.features, row), features.Row(row)));
  }
  return absl::OkStatus();
}

absl::Status Policy::CheckInputs(std::span<const Observation> observations,
                                 const std::string& instruction) const {
  for (const Observation& observation : observations) {
    NUDGE_RETURN_IF_ERROR(CheckObservation(observation, spec()));
  }
  NUDGE_RETURN_IF_ERROR(CheckInstruction(instruction));
  return bundle_.CheckInstruction(instruction);
}

absl::Status Policy::CheckSame(const PolicySpec& other) const {
  if (other.fingerprint == spec().fingerprint) return absl::OkStatus();
  return Invalid("the robot runs the bundle '", other.name, "' (", other.fingerprint.substr(0, 12),
                 "), not '", spec().name, "' (", spec().fingerprint.substr(0, 12), ")");
}

absl::Status Policy::CompareFeatures(std::span<const float> given,
                                     std::span<const float> own) const {
  NUDGE_RETURN_IF_ERROR(CheckValues("features", given, static_cast<int>(own.size())));
  // The median, so that a few joints in degrees do not hide an embedding's differences.
  std::vector<float> sizes;
  for (const float value : own) sizes.push_back(std::abs(value));
  std::ranges::sort(sizes);
  const float typical = std::max(sizes[sizes.size() / 2], 1e-3f);
  const float share = std::max(kFeatureTolerance, bundle_.tolerance);
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (std::abs(given[i] - own[i]) > share * (std::abs(own[i]) + typical)) {
      return Invalid("feature ", i, " is ", given[i], ", not ", own[i]);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<float>> Policy::DecodeEncoded(const Encoding& encoding,
                                                         std::span<const Observation> observations,
                                                         std::span<const float> noise) const {
  const int count = static_cast<int>(observations.size());
  const Matrix start = Eigen::Map<const Matrix>(noise.data(), count, spec().noise_size());
  NUDGE_ASSIGN_OR_RETURN(
      const Matrix coded,
      encoding.decode ? encoding.decode(start)
                      : nudge::Decode(bundle_.sampler, *encoding.field, AllRows(count), start));
  return InRobotUnits(bundle_, observations, coded);
}

absl::StatusOr<std::vector<float>> Policy::Decode(std::span<const Observation> observations,
                                                  std::span<const float> noise,
                                                  const std::string& instruction) const {
  const std::size_t size = spec().noise_size();
  NUDGE_RETURN_IF_ERROR(CheckInputs(observations, instruction));
  NUDGE_RETURN_IF_ERROR(CheckValues("noise", noise, static_cast<int>(observations.size() * size)));
  std::vector<float> actions;
  while (!observations.empty()) {
    NUDGE_ASSIGN_OR_RETURN(const std::size_t limit, runtime_->BatchLimit());
    const auto batch = observations.first(std::min(limit, observations.size()));
    NUDGE_ASSIGN_OR_RETURN(const Encoding encoding, runtime_->Encode(batch, instruction));
    NUDGE_ASSIGN_OR_RETURN(const auto decoded,
                           DecodeEncoded(encoding, batch, noise.first(batch.size() * size)));
    actions.insert(actions.end(), decoded.begin(), decoded.end());
    observations = observations.subspan(batch.size());
    noise = noise.subspan(batch.size() * size);
  }
  return actions;
}

absl::StatusOr<std::vector<std::vector<float>>> Policy::DecodeEach(
    std::span<const Observation> observations, const std::string& instruction,
    const std::vector<NoiseSource>& sources) const {
  std::vector<std::vector<float>> chunks(sources.size());
  if (observations.empty()) return chunks;
  NUDGE_RETURN_IF_ERROR(CheckInputs(observations, instruction));
  NUDGE_ASSIGN_OR_RETURN(Encoding encoding, runtime_->Encode(observations, instruction));
  encoding.decode = nullptr;  // step by step, so that a robot's plan can come between two
  for (std::size_t i = 0; i < sources.size(); ++i) {
    NUDGE_ASSIGN_OR_RETURN(const auto noise, sources[i](std::span(encoding.features.data(),
                                                                  encoding.features.size())));
    NUDGE_ASSIGN_OR_RETURN(chunks[i], DecodeEncoded(encoding, observations, noise));
  }
  return chunks;
}

absl::StatusOr<Plan> Policy::MakePlan(const Observation& observation,
                                      const std::string& instruction, const ChooseNoise& choose,
                                      std::span<const float> committed,
                                      const PrefixOptions& options) const {
  const std::span one(&observation, 1);
  NUDGE_RETURN_IF_ERROR(CheckInputs(one, instruction));
  NUDGE_RETURN_IF_ERROR(CheckPrefixOptions(options));
  NUDGE_ASSIGN_OR_RETURN(const Matrix prefix, CodedPrefix(bundle_, observation, committed));
  NUDGE_ASSIGN_OR_RETURN(const Encoding encoding, runtime_->EncodeUrgently(one, instruction));
  Plan plan = {.features = RowVector(encoding.features, 0)};
  plan.noise = choose(plan.features);
  NUDGE_RETURN_IF_ERROR(CheckValues("noise", plan.noise, spec().noise_size()));
  if (committed.empty()) {
    NUDGE_ASSIGN_OR_RETURN(plan.chunk, DecodeEncoded(encoding, one, plan.noise));
    plan.calls = bundle_.sampler.calls_per_decode();
    return plan;
  }
  const Eigen::Map<const Matrix> draw(plan.noise.data(), spec().horizon, spec().noise_width);
  NUDGE_ASSIGN_OR_RETURN(
      const PrefixSolution solved,
      InvertPrefix(bundle_.sampler, *encoding.field, {draw, prefix, encoding.decode}, options));
  NUDGE_ASSIGN_OR_RETURN(plan.chunk, InRobotUnits(bundle_, one, solved.chunk));
  plan.noise.assign(solved.noise.data(), solved.noise.data() + solved.noise.size());
  plan.gap = solved.gap;
  plan.calls = solved.calls;
  plan.fell_back = solved.fell_back;
  return plan;
}

absl::StatusOr<std::vector<float>> Policy::Features(const Observation& observation,
                                                    const std::string& instruction) const {
  const std::span one(&observation, 1);
  NUDGE_RETURN_IF_ERROR(CheckInputs(one, instruction));
  NUDGE_ASSIGN_OR_RETURN(const Encoding encoding, runtime_->EncodeUrgently(one, instruction));
  return RowVector(encoding.features, 0);
}

absl::StatusOr<std::unique_ptr<VelocityField>> Policy::Field(
    std::span<const Observation> observations, const std::string& instruction) const {
  NUDGE_ASSIGN_OR_RETURN(Encoding encoding, runtime_->Encode(observations, instruction));
  return std::move(encoding.field);
}

absl::StatusOr<std::vector<float>> Policy::Continuation(const Observation& observation,
                                                        const std::string& instruction) const {
  const auto zero = [this](std::span<const float>) { return ZeroNoise(spec()); };
  NUDGE_ASSIGN_OR_RETURN(auto chunks, DecodeEach({&observation, 1}, instruction, {zero}));
  return std::move(chunks[0]);
}

absl::StatusOr<std::vector<Inverted>> Policy::Invert(std::span<const Demonstrated> windows,
                                                     const std::string& instruction,
                                                     const InversionOptions& options) const {
  std::vector<Inverted> results;
  while (!windows.empty()) {
    NUDGE_ASSIGN_OR_RETURN(const std::size_t limit, runtime_->BatchLimit());
    const auto batch = windows.first(std::min(limit, windows.size()));
    NUDGE_ASSIGN_OR_RETURN(auto inverted, InvertBatch(batch, instruction, options));
    std::ranges::move(inverted, std::back_inserter(results));
    windows = windows.subspan(batch.size());
  }
  return results;
}

absl::StatusOr<std::vector<Inverted>> Policy::InvertBatch(std::span<const Demonstrated> windows,
                                                          const std::string& instruction,
                                                          const InversionOptions& options) const {
  const int count = static_cast<int>(windows.size());
  const int width = spec().action_size();
  std::vector<Observation> observations;
  const int most = spec().chunk_rows();
  std::vector<int> unplanned;  // the windows that need the policy's own plan from their start
  for (const auto& [observation, actions, continuation, earlier] : windows) {
    const int rows = std::clamp(static_cast<int>(actions.size()) / width, 1, most);
    NUDGE_RETURN_IF_ERROR(CheckInputs({&observation, 1}, instruction));
    NUDGE_RETURN_IF_ERROR(CheckValues("actions", actions, rows * width));
    const int earlier_rows = std::min(static_cast<int>(earlier.size()) / width, spec().first_row);
    NUDGE_RETURN_IF_ERROR(CheckValues("the earlier actions", earlier, earlier_rows * width));
    if (!continuation.empty()) {
      NUDGE_RETURN_IF_ERROR(CheckValues("the continuation", continuation, most * width));
    }
    if ((continuation.empty() && rows < most) || spec().unused_rows > 0) {
      unplanned.push_back(static_cast<int>(observations.size()));
    }
    observations.push_back(observation);
  }
  NUDGE_ASSIGN_OR_RETURN(const Encoding encoding, runtime_->Encode(observations, instruction));

  const std::vector<float> zero = ZeroNoise(spec());
  NUDGE_ASSIGN_OR_RETURN(const Matrix planned,
                         nudge::Decode(bundle_.sampler, *encoding.field, unplanned,
                                       Eigen::Map<const Matrix>(zero.data(), 1, spec().noise_size())
                                           .replicate(std::ssize(unplanned), 1)));
  InversionProblem problem = {.actions = Matrix(count, spec().chunk_size()),
                              .mask = Matrix(count, spec().chunk_size())};
  std::vector<float> clipped(count);
  for (int i = 0, next = 0; i < count; ++i) {
    std::vector<float> own = windows[i].continuation;
    if (next < std::ssize(unplanned) && unplanned[next] == i) {
      const Matrix coded = planned.row(next++);
      Eigen::Map<Matrix>(problem.actions.row(i).data(), spec().horizon, width) =
          Eigen::Map<const Matrix>(coded.data(), spec().horizon, spec().noise_width)
              .leftCols(width);
      if (own.empty()) {
        NUDGE_ASSIGN_OR_RETURN(own, InRobotUnits(bundle_, {&observations[i], 1}, coded));
        own.erase(own.begin(), own.begin() + std::ssize(windows[i].actions) - width);
      }
    }
    clipped[i] = SetInversionRow(bundle_, windows[i], own, i, problem);
  }
  NUDGE_ASSIGN_OR_RETURN(const Inversion inversion,
                         padded_
                             ? padded_->Invert(bundle_.sampler, *encoding.field, problem, options)
                             : nudge::Invert(bundle_.sampler, *encoding.field, problem, options));
  std::vector<Inverted> results;
  results.reserve(count);
  for (int i = 0; i < count; ++i) {
    results.push_back({RowVector(encoding.features, i), RowVector(inversion.noise, i),
                       inversion.error[i] + clipped[i], inversion.calls[i]});
  }
  return results;
}

}  // namespace nudge
