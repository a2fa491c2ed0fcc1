#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "server/roster.h"

namespace nudge {

// A background thread that gives woken tasks a turn each, in order, so a busy task cannot starve
// another. It sleeps when none is woken. A task whose turn fails is tried again later, and holds
// up nothing else.
class Stage {
 public:
  // Does a bounded piece of the task's work and says whether there may be more.
  using Turn = std::function<absl::StatusOr<bool>(const Task&, const std::stop_token&)>;

  // `after_turn` runs on the thread once a turn's outcome shows in Problem.
  Stage(std::string name, Turn turn, std::function<void()> after_turn);

  void Wake(const Task& task);

  // Why the task's last turn failed; OK if it did not.
  absl::Status Problem(const Task& task) const;

  // Interrupts the current turn and waits for it.
  void Stop() { thread_ = {}; }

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

  mutable std::mutex mutex_;
  std::condition_variable_any woken_;
  std::deque<const Task*> queue_;            // guarded by mutex_
  std::map<const Task*, Failure> failures_;  // guarded by mutex_; each is also in the queue

  std::jthread thread_;
};

}  // namespace nudge
