#pragma once

#include <map>
#include <string>

#include "domain/mutex.h"
#include "server/registry/task_registry.h"
#include "storage/episodes.h"

namespace nudge {

// The actor is trained on the server's features and run on the robot's. Where a worker makes them
// they can differ unseen, through other weights, images or words, so one replan of each episode is
// encoded again and compared. Any thread may call it.
class FeatureAudit {
 public:
  // Takes an episode that has ended. A mismatch is not a failure: it shows in Warning.
  absl::Status Check(storage::Database& database, const Task& task, storage::EpisodeId episode);

  // Names the robots whose last checked episode differed; empty if there are none.
  std::string Warning(const Task& task) const;

 private:
  mutable Mutex mutex_;
  std::map<const Task*, std::map<std::string, std::string>> warnings_
      ABSL_GUARDED_BY(mutex_);  // by robot
};

}  // namespace nudge
