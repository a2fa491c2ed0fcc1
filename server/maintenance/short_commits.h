#pragma once

#include <chrono>
#include <functional>

#include "storage/database.h"

namespace nudge {

// Runs `step` until it returns false, committing every few milliseconds so that robots' uploads can
// be committed in between.
inline absl::Status InShortCommits(
    storage::Database& database, const std::function<bool()>& cancelled,
    const std::function<absl::StatusOr<bool>(storage::Connection&)>& step) {
  constexpr std::chrono::milliseconds kCommitWork(5);
  for (bool more = true; more && !cancelled();) {
    NUDGE_RETURN_IF_ERROR(database.Write([&](storage::Connection& sql) -> absl::Status {
      const auto until = std::chrono::steady_clock::now() + kCommitWork;
      do {
        NUDGE_ASSIGN_OR_RETURN(more, step(sql));
      } while (more && std::chrono::steady_clock::now() < until);
      return absl::OkStatus();
    }));
  }
  return absl::OkStatus();
}

}  // namespace nudge
