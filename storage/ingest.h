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
// ignored, so sending again is always safe. The exception is `relabel`: an end whose outcome
// differs from both the stored outcome and the episode's current label then replaces both.
absl::StatusOr<Ingested> Ingest(Connection& sql, TaskId task, const std::string& robot,
                                std::span<const Record> records, bool relabel = false);

// A record that was left out, by its position.
struct Refusal {
  std::size_t record = 0;
  absl::Status why;
};

// Like Ingest, but a record that contradicts what is stored does not fail the others. It is added
// to `refusals` under its entry in `positions`.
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

// Returns the acknowledged data that the database no longer has, as happens after a restore.
// `receipts` are oldest first.
absl::StatusOr<std::vector<Gap>> FindMissing(Connection& sql, TaskId task,
                                             std::span<const Receipt> receipts);

// Returns an id that distinguishes the task from others of the same name. It uses the start time of
// the task's first session, which every backup holds.
absl::StatusOr<std::string> OriginOf(Connection& sql, TaskId task);

}  // namespace nudge::storage
