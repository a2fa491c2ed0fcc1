#pragma once

#include <span>
#include <string>
#include <vector>

#include "domain/tick.h"
#include "storage/tasks.h"

namespace nudge::storage {

struct Ingested {
  std::int64_t new_ticks = 0;
  std::vector<Gap> gaps;
  bool eventful = false;  // a takeover went on or ended, or an episode began or ended
};

// Stores records that have passed domain/validation.h. A tick or an end that is already stored is
// ignored, so sending again is always safe.
absl::StatusOr<Ingested> Ingest(Connection& sql, TaskId task, const std::string& robot,
                                std::span<const Record> records);

}  // namespace nudge::storage
