#include "policy/observation_file.h"

#include "domain/status_macros.h"
#include "domain/validation.h"

namespace nudge {
namespace {

absl::StatusOr<std::vector<Observation>> ReadWithPrefix(const TensorFile& file,
                                                        const PolicySpec& policy,
                                                        const std::string& prefix,
                                                        std::int64_t rows) {
  NUDGE_ASSIGN_OR_RETURN(const auto states,
                         file.Floats(prefix + "state", {rows, policy.state_size()}));
  if (states.shape[0] == 0) return Invalid("it has no rows");
  std::vector<Observation> observations(states.shape[0]);
  for (std::int64_t row = 0; row < states.shape[0]; ++row) {
    Observation& observation = observations[row];
    observation.state.assign(states.Row(row).begin(), states.Row(row).end());
    for (const std::string& camera : policy.cameras) {
      NUDGE_ASSIGN_OR_RETURN(
          const auto bytes,
          file.Integers(absl::StrCat(prefix, "jpeg.", camera, ".", row), {kAnySize}));
      observation.images.push_back({camera, {bytes.values.begin(), bytes.values.end()}});
    }
    NUDGE_RETURN_IF_ERROR(CheckObservation(observation, policy));
  }
  return observations;
}

}  // namespace

absl::StatusOr<std::vector<Observation>> ReadObservations(const TensorFile& file,
                                                          const PolicySpec& policy) {
  NUDGE_ASSIGN_OR_RETURN(auto observations, ReadWithPrefix(file, policy, "", kAnySize));
  for (int back = policy.history; back > 0; --back) {
    NUDGE_ASSIGN_OR_RETURN(auto earlier,
                           ReadWithPrefix(file, policy, absl::StrCat("history.", back, "."),
                                          std::ssize(observations)));
    for (std::size_t row = 0; row < earlier.size(); ++row) {
      observations[row].history.push_back(std::move(earlier[row]));
    }
  }
  return observations;
}

std::string InstructionOf(const TensorFile& file) {
  const auto found = file.metadata.find("instruction");
  return found == file.metadata.end() ? "" : found->second;
}

}  // namespace nudge
