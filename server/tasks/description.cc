#include "server/tasks/description.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "domain/validation.h"
#include "nlohmann/json.hpp"
#include "storage/episodes.h"

namespace nudge {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PolicySpec, state_names, action_names, cameras, control_hz)

namespace {

// With no description, the task's first episode has to show the sizes.
absl::Status CheckFirstEpisode(storage::Connection& sql, const Task& task,
                               const PolicySpec& policy) {
  NUDGE_ASSIGN_OR_RETURN(const auto first, storage::ListEpisodesByNumber(sql, task.id, 1, 1));
  if (first.empty()) return absl::OkStatus();
  NUDGE_ASSIGN_OR_RETURN(const auto episode, storage::FindEpisodeId(sql, task.id, first[0].id));
  NUDGE_ASSIGN_OR_RETURN(auto ticks, storage::ReadTicks(sql, episode, 0, 1));
  if (ticks.empty()) return absl::OkStatus();
  NUDGE_RETURN_IF_ERROR(CheckValues("its state", ticks[0].observation.state, policy.state_size()));
  return CheckValues("its action", ticks[0].action, policy.action_size());
}

absl::Status CompareJoints(const char* what, const std::vector<std::string>& own,
                           const std::vector<std::string>& other) {
  if (own == other) return absl::OkStatus();
  return Invalid("its ", what, " [", absl::StrJoin(own, ", "), "], but the policy's is [",
                 absl::StrJoin(other, ", "), "]");
}

}  // namespace

std::string Describe(const PolicySpec& policy) { return nlohmann::json(policy).dump(); }

absl::StatusOr<PolicySpec> KnownPolicy(storage::Connection& sql, const Task& task) {
  if (task.served.ok()) return (*task.served)->spec();
  NUDGE_ASSIGN_OR_RETURN(const std::string text, storage::ReadDescription(sql, task.id));
  PolicySpec policy = {.name = task.policy, .fingerprint = task.fingerprint};
  try {
    if (!text.empty()) nlohmann::json::parse(text).get_to(policy);
  } catch (const nlohmann::json::exception&) {
    sql.health().NoteDamage(task.id, "the description of the task's policy");
    return PolicySpec{.name = task.policy, .fingerprint = task.fingerprint};
  }
  return policy;
}

absl::Status CheckSameRobot(storage::Connection& sql, const Task& task, const PolicySpec& policy) {
  NUDGE_ASSIGN_OR_RETURN(const PolicySpec own, KnownPolicy(sql, task));
  if (own.action_names.empty()) return CheckFirstEpisode(sql, task, policy);
  NUDGE_RETURN_IF_ERROR(CompareJoints("state is", own.state_names, policy.state_names));
  NUDGE_RETURN_IF_ERROR(CompareJoints("action is", own.action_names, policy.action_names));
  for (const std::string& camera : policy.cameras) {
    if (std::ranges::count(own.cameras, camera) > 0) continue;
    return Invalid("the policy needs the camera '", camera, "', and the task has only [",
                   absl::StrJoin(own.cameras, ", "), "]");
  }
  return CheckRate(own.control_hz, policy);
}

}  // namespace nudge
