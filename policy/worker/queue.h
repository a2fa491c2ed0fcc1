#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>

#include "absl/status/statusor.h"
#include "domain/mutex.h"

namespace nudge {

// The calls that wait for a worker's single policy thread. Each runs in pieces, so an urgent call
// can go ahead between two pieces of another. Any thread may push; one thread does the work.
class WorkerQueue {
 public:
  struct Job {
    std::function<absl::StatusOr<bool>()> piece;      // says whether the job is done
    std::function<void(const absl::Status&)> finish;  // called exactly once
  };

  void Push(Job job, bool urgent);

  // Does one piece of the first job, if one comes in time.
  void Work(std::chrono::milliseconds patience);

  // Fails every job, now and from now on. Not while Work is running.
  void Close();

  int size() const;

 private:
  mutable Mutex mutex_;
  std::condition_variable pushed_;
  std::deque<Job> urgent_ ABSL_GUARDED_BY(mutex_);
  std::deque<Job> background_ ABSL_GUARDED_BY(mutex_);
  bool last_was_urgent_ ABSL_GUARDED_BY(mutex_) = false;
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace nudge
