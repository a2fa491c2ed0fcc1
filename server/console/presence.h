// What each robot is doing, by its connection and the last tick that was stored from it.
#pragma once

#include <string>
#include <vector>

#include "storage/episode_index.h"

namespace nudge::console {

struct Presence {
  std::string name;
  std::string link = "connected";  // "silent" or "lost" in the middle of an episode
  std::string control = "idle";    // in an episode: "policy", "human" or "neither"
  std::int64_t version = -1;       // the rest is about that episode
  std::int64_t ticks = 0;
  std::int64_t missing_ticks = 0;
  std::int64_t silent_seconds = 0;
};

// Lists the `connected` robots and those that recently disconnected during an episode, sorted by
// name. If several robots have the same name, each is matched with one of that name's open
// episodes.
absl::StatusOr<std::vector<Presence>> ListRobots(storage::Connection& sql,
                                                 const storage::EpisodeIndex& index,
                                                 const std::vector<std::string>& connected);

}  // namespace nudge::console
