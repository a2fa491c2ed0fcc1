#include "server/console/rate.h"

#include <algorithm>
#include <cmath>

#include "server/versions/evidence.h"

namespace nudge::console {
namespace {

double LogChoose(std::int64_t n, std::int64_t k) {
  double sum = 0;
  for (std::int64_t i = 0; i < k; ++i) sum += std::log(static_cast<double>(n - i) / (k - i));
  return sum;
}

}  // namespace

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

double ChanceOfLead(const Rate& higher, const Rate& lower) {
  const std::int64_t successes = higher.successes + lower.successes;
  const double all = LogChoose(higher.episodes + lower.episodes, successes);
  double chance = 0;
  for (std::int64_t held = higher.successes; held <= std::min(successes, higher.episodes); ++held) {
    chance += std::exp(LogChoose(higher.episodes, held) +
                       LogChoose(lower.episodes, successes - held) - all);
  }
  return chance;
}

}  // namespace nudge::console
