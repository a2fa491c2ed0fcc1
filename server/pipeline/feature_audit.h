#pragma once

#include <map>
#include <string>

#include "domain/mutex.h"
#include "server/registry/task_registry.h"
#include "storage/episodes.h"

namespace nudge {

// The actor is trained on features that the server computes, but runs on features that the robot
// computes. With a worker, these can silently differ because of different weights, images or
// instructions. To detect that, one replan of each episode is encoded again and compared.
// Thread-safe.
class FeatureAudit {
 public:
  // The episode must have ended. A mismatch is not an error: Warning reports it.
  absl::Status Check(storage::Database& database, const Task& task, storage::EpisodeId episode);

  // Names the robots whose last checked episode differed; empty if there are none.
  std::string Warning(const Task& task) const;

 private:
  mutable Mutex mutex_;
  std::map<const Task*, std::map<std::string, std::string>> warnings_
      ABSL_GUARDED_BY(mutex_);  // by robot
};

}  // namespace nudge
