#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "domain/mutex.h"
#include "server/console/curve.h"
#include "server/console/presence.h"
#include "server/console/verdict.h"
#include "server/rpc/operations.h"

namespace nudge::console {

// The results that need a pass over the task's whole history, and are therefore cached.
struct Digest {
  std::vector<VersionSummary> versions;
  std::int64_t best = 0;
  Curve curve;
  Findings findings;
};

struct ViewRequest {
  std::string task;
  double goal = 0.8;  // the unaided success at which the operator would stop
  // The newest row of each page; by default the newest there is.
  std::optional<std::int64_t> episode;
  std::optional<std::int64_t> version;
};

struct EpisodeRow {
  std::int64_t arrived = 0;
  EpisodeSummary summary;
};

// All that the page shows of one task. Its size does not grow with the task's history.
struct View {
  SessionStatus status;
  std::shared_ptr<const Digest> digest;
  std::int64_t chosen = 0;  // the pinned version, else the deployed one
  Answer trend;
  Answer stop;
  std::vector<Presence> robots;
  std::vector<EpisodeRow> episodes;          // a page, newest first
  std::vector<VersionSummary> versions;      // a page, newest first
  std::vector<VersionSummary> key_versions;  // in use, chosen, proven, on trial and frozen
};

// Keeps an index and a digest for each task that has been asked about, so that a refresh costs a
// few indexed reads unless an episode has ended or a version was made. Any thread may call it, and
// it blocks.
class DashboardCache {
 public:
  DashboardCache(storage::Database& database, TaskRegistry& registry, Operations& operations)
      : database_(database), registry_(registry), operations_(operations) {}

  absl::StatusOr<View> Look(const ViewRequest& request);
  absl::StatusOr<std::shared_ptr<const Digest>> DigestOf(const std::string& name);

 private:
  struct TaskCache {
    explicit TaskCache(storage::TaskId task) : index(task) {}

    absl::Status Update(storage::Connection& sql, storage::TaskId task)
        ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex);

    Mutex mutex;
    storage::EpisodeIndex index ABSL_GUARDED_BY(mutex);
    std::shared_ptr<const Digest> digest ABSL_GUARDED_BY(mutex);
    std::array<std::int64_t, 3> stamp ABSL_GUARDED_BY(mutex){};  // changes if the digest is stale
  };

  std::shared_ptr<TaskCache> CacheOf(const Task& task);

  storage::Database& database_;
  TaskRegistry& registry_;
  Operations& operations_;

  Mutex mutex_;
  std::map<const Task*, std::shared_ptr<TaskCache>> caches_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace nudge::console
