#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "absl/status/status.h"
#include "domain/mutex.h"

namespace nudge::storage {

// What is wrong with a database, for the log and for `session status`. Any thread may call it.
class Health {
 public:
  // Records the outcome of a commit that had something to write.
  void NoteCommit(const absl::Status& status);

  // Why the last such commit failed; OK if it did not.
  absl::Status write_failure() const;

  // Records that a stored value is damaged and is being skipped. Each is logged once.
  void NoteDamage(std::int64_t task, const std::string& what);

  // Keeps a version whose file is damaged from being chosen again.
  void SetAside(std::int64_t task, std::int64_t version);
  bool IsSetAside(std::int64_t task, std::int64_t version) const;

  // What has been found in the task since the server started; empty if nothing.
  std::string Damage(std::int64_t task) const;

 private:
  mutable Mutex mutex_;
  absl::Status write_failure_ ABSL_GUARDED_BY(mutex_);
  std::chrono::steady_clock::time_point quiet_until_ ABSL_GUARDED_BY(mutex_);
  bool failure_logged_ ABSL_GUARDED_BY(mutex_) = false;
  std::map<std::int64_t, std::set<std::string>> damage_ ABSL_GUARDED_BY(mutex_);
  std::set<std::pair<std::int64_t, std::int64_t>> set_aside_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace nudge::storage
