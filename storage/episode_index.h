#pragma once

#include <set>
#include <vector>

#include "storage/episodes.h"

namespace nudge::storage {

// What the console's curves and verdict need to know of an episode.
struct IndexedEpisode {
  EpisodeId id = 0;
  std::int64_t arrived = 0;  // in Unix seconds
  int version = -1;          // -1 if unknown, as for an import
  int ticks = 0;
  int human_ticks = 0;
  bool open = false;
  bool counts = false;     // it has ended, and is neither aborted nor discarded
  bool succeeded = false;  // with no takeover
  bool operator==(const IndexedEpisode&) const = default;
};

// A task's episodes in memory, at 32 bytes each. After the first update it reads only those that
// are new, open or newly labelled. For one thread at a time.
class EpisodeIndex {
 public:
  explicit EpisodeIndex(TaskId task) : task_(task) {}

  absl::Status Update(Connection& sql);

  // In order of arrival. An episode's number is its index here plus one.
  const std::vector<IndexedEpisode>& entries() const { return entries_; }
  const std::set<EpisodeId>& open() const { return open_; }

  // Rises whenever an episode that counts has come, gone or changed.
  std::int64_t edition() const { return edition_; }

 private:
  absl::Status ReadAll(Connection& sql);
  absl::Status ReadChanges(Connection& sql, std::int64_t episodes);
  void Put(Row& row);

  TaskId task_;
  std::vector<IndexedEpisode> entries_;
  std::set<EpisodeId> open_;
  std::int64_t ticks_ = 0;
  std::int64_t last_label_ = 0;
  std::int64_t edition_ = 0;
};

}  // namespace nudge::storage
