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
// than the stored end's and its label's replaces that outcome and any later label.
absl::StatusOr<Ingested> Ingest(Connection& sql, TaskId task, const std::string& robot,
                                std::span<const Record> records, bool relabel = false);

// A record that was left out, by its position.
struct Refusal {
  std::size_t record = 0;
  absl::Status why;
};

// As Ingest, but a record that contradicts what is stored costs no other. It is added to `refusals`
// under its entry in `positions`.
absl::StatusOr<Ingested> IngestEach(Connection& sql, TaskId task, const std::string& robot,
                                    std::span<const Record> records,
                                    std::span<const std::size_t> positions,
                                    std::vector<Refusal>& refusals);

// How much of an episode its robot was told is stored.
struct Receipt {
  std::string episode;
  std::int64_t length = 0;
  bool ended = false;
};

// What the database lacks of these receipts, which are oldest first, as after a restore.
absl::StatusOr<std::vector<Gap>> FindMissing(Connection& sql, TaskId task,
                                             std::span<const Receipt> receipts);

// Tells the task from others of its name, by its first session's start, which every backup holds.
absl::StatusOr<std::string> OriginOf(Connection& sql, TaskId task);

}  // namespace nudge::storage
