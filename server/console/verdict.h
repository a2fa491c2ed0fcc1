// Is the robot getting better, and may the operator stop?
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "server/console/rate.h"

namespace nudge::console {

// The statistics on which the verdict is based. Each rate covers only the newest episodes of its
// kind, since old successes say little if the scene has changed.
struct Findings {
  static Findings Of(std::span<const storage::IndexedEpisode> episodes,
                     std::span<const VersionSummary> versions);

  struct Tried {
    Rate rate;
    bool learned = false;
    std::int64_t window = 1;  // as in server/versions/sequential.h
  };

  Rate recent;                               // learned versions, together
  Rate earlier;                              // the same, just before those
  Rate frozen;                               // version 0
  std::int64_t window = 1;                   // that of `recent`
  std::map<std::int64_t, Tried> well_tried;  // versions with weights and enough episodes
};

struct Answer {
  std::string state;  // for programs, and the page's colours
  std::string headline;
  std::string reason;
  std::optional<std::int64_t> version;  // the version that has reached the goal, if any
};

// The state is "better", "worse", "slipping" or "unclear".
Answer IsItGettingBetter(const Findings& findings);

// The state is "yes", "evaluate", "evaluating" or "no". `goal` is a rate of unaided success, and
// `chosen` the version that a download gives.
Answer MayIStop(const Findings& findings, double goal, std::int64_t chosen,
                std::int64_t evaluation_episodes);

}  // namespace nudge::console
