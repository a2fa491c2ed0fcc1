// The JSON form of each report, as `nudge --json` prints it.
#pragma once

#include "domain/reports.h"
#include "nlohmann/json.hpp"

namespace nudge {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PedalCounts, taught, idle, unreachable, unusable, wrong_rate,
                                   discarded, lost, waiting)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SessionStatus, task, policy, instruction, phase, episodes, ticks,
                                   human_ticks, missing_ticks, targets, unreachable, recovered,
                                   pending, latest_version, running_version, pinned,
                                   evaluation_episodes, robots, problem, pedal)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(VersionSummary, number, origin, checksum, parent, targets_seen,
                                   episodes_seen, episodes, successes, success_low, success_high,
                                   pinned, running, autonomy, pruned)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EpisodeSummary, id, robot, outcome, version, ticks, human_ticks,
                                   discarded, number)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ImportReport, episodes, ticks, new_ticks, relabelled)

}  // namespace nudge
