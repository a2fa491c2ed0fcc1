#include "server/pipeline/observations.h"

#include <algorithm>

#include "domain/status_macros.h"
#include "storage/images.h"

namespace nudge {
namespace {

absl::StatusOr<std::optional<Observation>> ReadWithImages(storage::Connection& sql,
                                                          storage::EpisodeId episode,
                                                          const Tick& tick,
                                                          const PolicySpec& policy) {
  Observation observation = tick.observation;
  if (policy.cameras.empty()) return observation;
  NUDGE_ASSIGN_OR_RETURN(observation.images, storage::ReadImages(sql, episode, tick.index));
  // A fork's policy may have fewer cameras than the one that recorded the episode.
  std::erase_if(observation.images, [&](const Image& image) {
    return std::ranges::count(policy.cameras, image.camera) == 0;
  });
  if (observation.images.size() != policy.cameras.size()) return std::nullopt;
  return observation;
}

}  // namespace

absl::StatusOr<std::optional<Observation>> ReadObservation(storage::Connection& sql,
                                                           storage::EpisodeId episode,
                                                           const Tick& tick,
                                                           const PolicySpec& policy) {
  NUDGE_ASSIGN_OR_RETURN(auto observation, ReadWithImages(sql, episode, tick, policy));
  const std::int64_t oldest = std::max<std::int64_t>(0, tick.index - policy.history);
  for (std::int64_t index = tick.index - 1; observation && index >= oldest; --index) {
    NUDGE_ASSIGN_OR_RETURN(const auto read, storage::ReadTicks(sql, episode, index, 1));
    if (read.empty() || read[0].index != index || read[0].unusable) break;
    NUDGE_ASSIGN_OR_RETURN(auto earlier, ReadWithImages(sql, episode, read[0], policy));
    if (!earlier) break;
    observation->history.insert(observation->history.begin(), *std::move(earlier));
  }
  return observation;
}

}  // namespace nudge
