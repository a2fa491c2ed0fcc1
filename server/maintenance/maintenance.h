#pragma once

#include <chrono>
#include <functional>
#include <thread>

#include "server/registry/task_registry.h"

namespace nudge {

// Periodic work: noticing that a robot has died or that a full disk has space again, telling robots
// about problems, pruning, and finishing interrupted deletions.
class Maintenance {
 public:
  // `wake` is called for a task that has new windows to cut. `announce` is called for every task
  // once a second.
  Maintenance(storage::Database& database, TaskRegistry& registry,
              std::function<void(const Task&)> wake, std::function<void(const Task&)> announce);

  // Abandons at once the task's open episodes whose robots are not connected.
  absl::Status AbandonOrphans(const Task& task) { return Abandon(&task); }

  void Stop();

 private:
  absl::Status Abandon(const Task* at_once);
  absl::Status Watch();
  absl::Status Tidy(const std::stop_token& stop);

  storage::Database& database_;
  TaskRegistry& registry_;
  const std::function<void(const Task&)> wake_;
  const std::function<void(const Task&)> announce_;
  const std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  std::jthread watching_;
  std::jthread tidying_;
};

}  // namespace nudge
