#include "server/pipeline/problems.h"

#include "server/versions/evaluation.h"
#include "storage/targets.h"

namespace nudge {
namespace {

// Learning is reported as behind after this long. By then the operator has begun the next episode
// and is correcting the same mistake again.
constexpr int kBehindSeconds = 30;

// A fault of the rig is no longer mentioned after this many episodes.
constexpr int kRecentEpisodes = 10;

constexpr int kMostEpisodesNamed = 3;

// Empty for a few resampled ticks, which any real loop has.
std::string Describe(const storage::TroubledTicks& ticks) {
  const std::string which =
      absl::StrCat("episode ", ticks.episode, " has ", ticks.count,
                   ticks.count == 1 ? " tick" : " ticks", " under the pedal ");
  switch (ticks.use) {
    case TickUse::kPolicyFailed:
      return which + "skipped because the policy fails on the frame (the log has its error)";
    case TickUse::kUnusable:
      return which + "skipped because the observation is unusable";
    case TickUse::kWrongRate:
      return which + "skipped because the tick rate was too far from the policy's";
    default:
      return 4 * ticks.count < ticks.human_ticks
                 ? ""
                 : which + "resampled because the tick rate was not the policy's";
  }
}

}  // namespace

absl::StatusOr<std::vector<std::string>> ListLearningProblems(storage::Connection& sql,
                                                              storage::TaskId task,
                                                              const std::string& stuck) {
  std::vector<std::string> problems;
  NUDGE_ASSIGN_OR_RETURN(const auto waiting, storage::OldestWaiting(sql, task));
  if (!stuck.empty()) {
    problems.push_back(
        waiting ? absl::StrCat("learning is stuck at episode ", waiting->number, ": ", stuck)
                : stuck);
  } else if (waiting && waiting->seconds > kBehindSeconds) {
    NUDGE_ASSIGN_OR_RETURN(const EvaluationProgress evaluation, ReadEvaluation(sql, task));
    problems.push_back(
        absl::StrCat(evaluation.episodes_left > 0
                         ? "learning is paused for an evaluation"
                         : absl::StrCat("learning is over ", kBehindSeconds, " s behind"),
                     ": the corrections of episode ", waiting->number, " are still waiting"));
  }
  NUDGE_ASSIGN_OR_RETURN(const storage::TaskState state, storage::ReadTaskState(sql, task));
  if (!state.withheld.empty()) problems.push_back(state.withheld);

  NUDGE_ASSIGN_OR_RETURN(const auto troubled,
                         storage::ListTroubledTicks(sql, task, kRecentEpisodes));
  int found = 0;
  for (const storage::TroubledTicks& ticks : troubled) {
    const std::string line = Describe(ticks);
    if (!line.empty() && ++found <= kMostEpisodesNamed) problems.push_back(line);
  }
  if (found > kMostEpisodesNamed) problems.back() += ", and there are more such ticks";
  return problems;
}

}  // namespace nudge
