#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <set>
#include <thread>
#include <vector>

#include "domain/mutex.h"
#include "server/registry/task_registry.h"

namespace nudge {

// A pool of background threads that gives each woken task a turn, in order. A task has only one
// turn at a time, so a slow task occupies just one thread. The threads sleep when no task is woken.
// A failed turn is retried with exponential backoff.
class Stage {
 public:
  // Does a bounded piece of the task's work and says whether there may be more.
  using Turn = std::function<absl::StatusOr<bool>(const Task&, const std::stop_token&)>;

  // `after_turn` runs on the same thread, once Problem reflects the turn's outcome.
  Stage(std::string name, Turn turn, std::function<void()> after_turn);

  void Wake(const Task& task);

  // Whether the task is having a turn or waiting for one.
  bool IsBusy(const Task& task) const;

  // Why the task's last turn failed; OK if it did not.
  absl::Status Problem(const Task& task) const;

  // Interrupts the current turns and waits for them.
  void Stop();

 private:
  using Clock = std::chrono::steady_clock;

  struct Failure {
    absl::Status status;
    Clock::duration delay{};
    Clock::time_point retry;
  };

  // Null once stopped.
  const Task* NextTask(const std::stop_token& stop);
  void Run(const std::stop_token& stop);

  const std::string name_;
  const Turn turn_;
  const std::function<void()> after_turn_;

  mutable Mutex mutex_;
  std::condition_variable_any woken_;
  std::deque<const Task*> queue_ ABSL_GUARDED_BY(mutex_);
  std::map<const Task*, Failure> failures_ ABSL_GUARDED_BY(mutex_);  // each is also in the queue

  std::set<const Task*> running_ ABSL_GUARDED_BY(mutex_);
  std::uint64_t changes_ ABSL_GUARDED_BY(mutex_) = 0;

  std::vector<std::jthread> threads_;
};

}  // namespace nudge
