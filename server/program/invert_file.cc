#include "server/program/invert_file.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/str_format.h"
#include "domain/status_macros.h"
#include "domain/target.h"
#include "policy/observation_file.h"

namespace nudge {
namespace {

// Bounds the solver's memory, whatever the file's size.
constexpr std::int64_t kBatchWindows = 1024;

}  // namespace

absl::StatusOr<std::string> InvertFile(const Policy& policy, const std::filesystem::path& input,
                                       const std::filesystem::path& output,
                                       const InversionOptions& options) {
  const PolicySpec& spec = policy.spec();
  NUDGE_ASSIGN_OR_RETURN(const TensorFile file, TensorFile::Read(input));
  NUDGE_ASSIGN_OR_RETURN(const auto observations, At(input.string(), ReadObservations(file, spec)));
  const std::int64_t count = std::ssize(observations);
  NUDGE_ASSIGN_OR_RETURN(
      const auto actions,
      At(input.string(), file.Floats("actions", {count, spec.chunk_rows(), spec.action_size()})));

  std::vector<float> noise;
  std::vector<float> errors;
  std::vector<float> calls;
  for (std::int64_t first = 0; first < count; first += kBatchWindows) {
    std::vector<Demonstrated> windows;
    for (std::int64_t row = first; row < std::min(count, first + kBatchWindows); ++row) {
      windows.push_back({observations[row], {actions.Row(row).begin(), actions.Row(row).end()}});
    }
    NUDGE_ASSIGN_OR_RETURN(
        const auto results,
        At(input.string(), policy.Invert(windows, InstructionOf(file), options)));
    for (const Inverted& result : results) {
      noise.insert(noise.end(), result.noise.begin(), result.noise.end());
      errors.push_back(result.error);
      calls.push_back(static_cast<float>(result.calls));
    }
  }
  TensorFile inverted;
  inverted.Put("noise", {count, spec.horizon, spec.noise_width}, noise);
  inverted.Put("error", {count}, errors);
  inverted.Put("calls", {count}, calls);
  NUDGE_RETURN_IF_ERROR(inverted.Write(output));

  std::ranges::sort(errors);
  return absl::StrFormat("%d windows: median error %.2g, %d unreachable, %.1f calls each", count,
                         errors[count / 2],
                         errors.end() - std::ranges::upper_bound(errors, kReachableError),
                         std::reduce(calls.begin(), calls.end(), 0.0) / count);
}

}  // namespace nudge
