#include "server/console/rate.h"

namespace nudge::console {

void Rate::Add(const storage::IndexedEpisode& episode) {
  ++episodes;
  successes += episode.succeeded;
  ticks += episode.ticks;
  human_ticks += episode.human_ticks;
}

Interval Rate::interval() const {
  VersionSummary summary = {.episodes = episodes, .successes = successes};
  AddIntervals({&summary, 1});
  return {summary.success_low, summary.success_high};
}

}  // namespace nudge::console
