// Exporting episodes, and recognising them when an export is imported again.
#pragma once

#include "storage/episodes.h"

namespace nudge::storage {

struct PageRequest {
  std::string episode;  // with `whole_task` it may be empty, for the first
  std::int64_t first_tick = 0;
  bool images = false;
  bool whole_task = false;  // run on through the later episodes that are not discarded
};

struct Page {
  std::vector<Record> records;  // an episode's last tick is followed by its end
  std::string next_episode;     // with `next_tick`, where the next page starts; empty if none does
  std::int64_t next_tick = 0;
};

// Stops once the records fill `bytes`.
absl::StatusOr<Page> ReadPage(Connection& sql, TaskId task, const PageRequest& request,
                              std::size_t bytes);

// The ids that an import would give one stored episode's parts (domain/recording.h).
struct ContentIds {
  EpisodeId episode = 0;
  std::int64_t state = 0;  // the episode's ticks when it was read, plus 1 if it had ended
  std::vector<std::string> ids;
  bool whole = false;  // there is one part, and it is all of an episode that has ended
};

inline constexpr std::size_t kEpisodesIdentifiedAtOnce = 256;

// Computes the ids of up to kEpisodesIdentifiedAtOnce episodes that are new or have grown.
absl::StatusOr<std::vector<ContentIds>> ComputeContentIds(Connection& sql, const Task& task);
absl::Status SaveContentIds(Connection& sql, const std::vector<ContentIds>& computed);

// Drops the ticks of imported episodes that the task already has under another id. If such an
// episode is complete, its end is kept under the stored id, since its outcome may be a new label.
absl::StatusOr<std::vector<Record>> WithoutOwnEpisodes(Connection& sql, TaskId task,
                                                       std::vector<Record> records);

}  // namespace nudge::storage
