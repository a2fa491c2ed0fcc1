#include "server/versions/publishing.h"

#include "actor/actor.h"
#include "storage/versions.h"

namespace nudge {

absl::StatusOr<std::int64_t> AddNextVersion(storage::Connection& sql, const storage::Task& task,
                                            const PolicySpec& policy, const TensorFile& tensors,
                                            VersionSummary about) {
  NUDGE_ASSIGN_OR_RETURN(about.number, storage::NextVersionNumber(sql, task.id));
  const std::string file = Actor::Seal(tensors, task.name, about.number, policy, &about.checksum);
  NUDGE_RETURN_IF_ERROR(storage::AddVersion(sql, task.id, about, file));
  return about.number;
}

absl::StatusOr<std::int64_t> ZeroNoiseVersion(storage::Connection& sql, const storage::Task& task,
                                              const PolicySpec& policy) {
  NUDGE_ASSIGN_OR_RETURN(const auto versions, storage::ListVersions(sql, task.id));
  for (const VersionSummary& version : versions) {
    if (version.origin == kZeroOrigin && !version.pruned) return version.number;
  }
  return AddNextVersion(sql, task, policy,
                        Actor::ConstantTensors(policy, std::vector(policy.noise_size(), 0.0f)),
                        {.origin = kZeroOrigin});
}

}  // namespace nudge
