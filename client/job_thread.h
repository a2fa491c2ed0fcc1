#pragma once

#include <condition_variable>
#include <future>
#include <thread>
#include <utility>

#include "domain/mutex.h"

namespace nudge {

// A thread that runs the most recently posted job. A job that is replaced before it starts never
// runs, and the destructor waits only for a job that has started.
class JobThread {
 public:
  void Post(std::packaged_task<void()> job) {
    const Lock lock(mutex_);
    waiting_ = std::move(job);
    posted_.notify_one();
  }

 private:
  void Run(const std::stop_token& stop) {
    Lock lock(mutex_);
    while (posted_.wait(lock, stop, [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
      return waiting_.valid();
    }) && !stop.stop_requested()) {
      auto job = std::exchange(waiting_, {});
      lock.unlock();
      job();
      lock.lock();
    }
  }

  Mutex mutex_;
  std::condition_variable_any posted_;
  std::packaged_task<void()> waiting_ ABSL_GUARDED_BY(mutex_);
  std::jthread thread_{[this](const std::stop_token& stop) { Run(stop); }};
};

}  // namespace nudge
