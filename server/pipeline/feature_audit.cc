#include "server/pipeline/feature_audit.h"

#include <spdlog/spdlog.h>

#include <optional>

#include "absl/strings/str_join.h"
#include "server/pipeline/observations.h"

namespace nudge {
namespace {

// The last replan among this many ticks is checked. The first replan would not reveal a robot that
// keeps planning from a stale image.
constexpr int kTicksSearched = 256;

struct Sample {
  std::int64_t tick = 0;
  Observation observation;
  std::vector<float> features;
  EpisodeSummary episode;
};

// Empty if no replan's observation was stored whole.
absl::StatusOr<std::optional<Sample>> ReadSample(storage::Connection& sql, const Task& task,
                                                 storage::EpisodeId episode,
                                                 const PolicySpec& policy) {
  NUDGE_ASSIGN_OR_RETURN(const auto ticks, storage::ReadTicks(sql, episode, 0, kTicksSearched));
  for (auto tick = ticks.rbegin(); tick != ticks.rend(); ++tick) {
    if (!tick->replan) continue;
    const auto seen = std::ranges::find(ticks, tick->replan->observation_tick, &Tick::index);
    if (seen == ticks.end()) continue;
    NUDGE_ASSIGN_OR_RETURN(auto observation, ReadObservation(sql, episode, *seen, policy));
    const std::int64_t history = std::min<std::int64_t>(policy.history, seen->index);
    if (!observation || std::ssize(observation->history) < history) continue;
    Sample sample = {seen->index, *std::move(observation), tick->replan->features};
    NUDGE_ASSIGN_OR_RETURN(const EpisodeEnd end, storage::ReadEnd(sql, episode));
    NUDGE_ASSIGN_OR_RETURN(const auto listed, storage::ListEpisodes(sql, task.id, end.episode));
    sample.episode = listed.at(0);
    return sample;
  }
  return std::nullopt;
}

}  // namespace

absl::Status FeatureAudit::Check(storage::Database& database, const Task& task,
                                 storage::EpisodeId episode) {
  NUDGE_ASSIGN_OR_RETURN(const Policy* policy, task.served);
  NUDGE_ASSIGN_OR_RETURN(const auto sample, database.Read([&](storage::Connection& sql) {
    return ReadSample(sql, task, episode, policy->spec());
  }));
  if (!sample) return absl::OkStatus();
  const auto own = policy->Features(sample->observation, task.instruction);
  if (!own.ok() && !FailsOnThisInput(own.status())) return own.status();
  const absl::Status same =
      own.ok() ? policy->CompareFeatures(sample->features, *own) : own.status();

  const Lock lock(mutex_);
  if (same.ok()) {
    warnings_[&task].erase(sample->episode.robot);
    return absl::OkStatus();
  }
  std::string& warning = warnings_[&task][sample->episode.robot];
  warning = absl::StrCat("the features of robot '", sample->episode.robot,
                         "' are not the server's (episode ", sample->episode.number, ", tick ",
                         sample->tick, ": ", same.message(),
                         "); it must plan from the observation that it reports, with the task's "
                         "instruction and this policy");
  spdlog::warn("task '{}': {}", task.name, warning);
  return absl::OkStatus();
}

std::string FeatureAudit::Warning(const Task& task) const {
  const Lock lock(mutex_);
  const auto found = warnings_.find(&task);
  if (found == warnings_.end()) return {};
  return absl::StrJoin(found->second, "; ",
                       [](std::string* text, const auto& entry) { *text += entry.second; });
}

}  // namespace nudge
