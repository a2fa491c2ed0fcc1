#pragma once

#include <span>
#include <string>
#include <vector>

#include "domain/tick.h"
#include "storage/tasks.h"

namespace nudge::storage {

struct Ingested {
  std::int64_t new_ticks = 0;
  std::int64_t relabelled = 0;  // episodes
  std::vector<Gap> gaps;
  bool eventful = false;     // a takeover went on or ended, or an episode began or ended
  std::string last_episode;  // of the last record
  std::int64_t last_episode_number = 0;
};

// Stores records that have passed domain/validation.h. A tick or an end that is already stored is
// ignored, so sending again is always safe. With `relabel`, though, an end with another outcome
// than the stored end's replaces that outcome and any later label.
absl::StatusOr<Ingested> Ingest(Connection& sql, TaskId task, const std::string& robot,
                                std::span<const Record> records, bool relabel = false);

}  // namespace nudge::storage
