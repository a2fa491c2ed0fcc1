#include "server/versions/evaluation.h"

#include <algorithm>
#include <random>

#include "actor/actor.h"
#include "server/versions/publishing.h"
#include "server/versions/rule.h"
#include "server/versions/sequential.h"
#include "storage/versions.h"

namespace nudge {
namespace {

constexpr int kMaxCandidates = 3;
constexpr int kMaxTickets = 100;  // a ticket is a version with one random constant noise
constexpr int kMaxEpisodes = 10'000;
constexpr int kTicketFailures = 2;

absl::StatusOr<std::vector<storage::Trial>> DrawTickets(storage::Connection& sql,
                                                        const storage::Task& task,
                                                        const PolicySpec& policy,
                                                        const EvaluationRequest& request) {
  std::mt19937 random(std::random_device{}());
  std::vector<storage::Trial> trials;
  while (std::ssize(trials) < request.tickets) {
    std::vector<float> noise(policy.noise_size());
    for (float& value : noise) value = std::normal_distribution<float>()(random);
    NUDGE_ASSIGN_OR_RETURN(const auto number,
                           AddNextVersion(sql, task, policy, Actor::ConstantTensors(policy, noise),
                                          {.origin = kTicketOrigin}));
    trials.push_back({number, request.episodes, kTicketFailures});
  }
  return trials;
}

absl::StatusOr<std::vector<storage::Trial>> Candidates(storage::Connection& sql,
                                                       const storage::Task& task,
                                                       const PolicySpec& policy,
                                                       const EvaluationRequest& request) {
  std::vector<std::int64_t> numbers = request.versions;
  if (numbers.empty()) {
    NUDGE_ASSIGN_OR_RETURN(numbers.emplace_back(), ZeroNoiseVersion(sql, task, policy));
  }
  NUDGE_ASSIGN_OR_RETURN(const auto versions, storage::ListVersions(sql, task.id));
  if (request.versions.empty()) {
    const std::int64_t best = ChooseDeployment(versions).version;
    numbers.insert(numbers.end(),
                   {0, best == 0 || best == numbers[0] ? ChooseLatest(versions) : best});
  }
  std::vector<storage::Trial> trials;
  for (const std::int64_t number : numbers) {
    NUDGE_RETURN_IF_ERROR(storage::ReadVersionFile(sql, task, number).status());
    const VersionSummary& version = versions.at(number);
    const std::int64_t until = version.episodes + request.episodes;
    trials.push_back({number, until, until, version.episodes, version.successes});
  }
  return trials;
}

// Marks the trials that another has now beaten, and says whether there were any.
bool MarkBeaten(std::vector<storage::Trial>& trials, const std::vector<VersionSummary>& versions) {
  const auto tally = [&](const storage::Trial& trial) {
    const VersionSummary& version = versions.at(trial.version);
    return Tally{version.episodes - trial.episodes_before,
                 version.successes - trial.successes_before};
  };
  bool marked = false;
  for (storage::Trial& trial : trials) {
    const auto beats = [&](const storage::Trial& leader) {
      return leader.failures > 0 &&
             CanDrop(tally(trial), tally(leader), trial.episodes - trial.episodes_before);
    };
    if (trial.failures == 0 || std::ranges::none_of(trials, beats)) continue;
    trial.failures = 0;
    marked = true;
  }
  return marked;
}

}  // namespace

absl::Status StartEvaluation(storage::Connection& sql, const storage::Task& task,
                             const PolicySpec& policy, const EvaluationRequest& request) {
  if (request.versions.size() > kMaxCandidates || request.episodes < 0 ||
      request.episodes > kMaxEpisodes || request.tickets < 0 || request.tickets > kMaxTickets) {
    return Invalid("an evaluation takes up to ", kMaxCandidates, " versions or ", kMaxTickets,
                   " constant noises, and up to ", kMaxEpisodes, " episodes for each");
  }
  if (request.tickets > 0 && !request.versions.empty()) {
    return Invalid("an evaluation takes either versions or constant noises to try, not both");
  }
  if (request.episodes == 0) return storage::SetTrials(sql, task.id, {});
  NUDGE_ASSIGN_OR_RETURN(const storage::TaskState state, storage::ReadTaskState(sql, task.id));
  if (!state.session || state.pinned) {
    return absl::FailedPreconditionError(absl::StrCat(
        "task '", task.name,
        state.pinned ? "' is pinned; unpin it first" : "' has no session; start one first"));
  }
  NUDGE_ASSIGN_OR_RETURN(const auto trials, request.tickets > 0
                                                ? DrawTickets(sql, task, policy, request)
                                                : Candidates(sql, task, policy, request));
  return storage::SetTrials(sql, task.id, trials);
}

absl::StatusOr<EvaluationProgress> ReadEvaluation(storage::Connection& sql, storage::TaskId task) {
  EvaluationProgress progress;
  NUDGE_ASSIGN_OR_RETURN(auto trials, storage::ListTrials(sql, task));
  if (trials.empty()) return progress;
  NUDGE_ASSIGN_OR_RETURN(const auto versions, storage::ListVersions(sql, task));
  progress.newly_beaten = MarkBeaten(trials, versions);
  const auto beaten = std::ranges::count(trials, 0, &storage::Trial::failures);
  if (beaten > 0 && beaten + 1 == std::ssize(trials)) return progress;
  std::int64_t most = 0;
  for (const storage::Trial& trial : trials) {
    const VersionSummary& version = versions.at(trial.version);
    const std::int64_t left = trial.episodes - version.episodes;
    if (left <= 0 || version.pruned || version.episodes - version.successes >= trial.failures)
      continue;
    progress.episodes_left += left;
    if (left > most) progress.next = trial.version;
    most = std::max(most, left);
  }
  return progress;
}

absl::Status DropBeatenVersions(storage::Connection& sql, storage::TaskId task) {
  NUDGE_ASSIGN_OR_RETURN(auto trials, storage::ListTrials(sql, task));
  NUDGE_ASSIGN_OR_RETURN(const auto versions, storage::ListVersions(sql, task));
  return MarkBeaten(trials, versions) ? storage::SetTrials(sql, task, trials) : absl::OkStatus();
}

}  // namespace nudge
