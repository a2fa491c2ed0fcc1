#pragma once

#include <condition_variable>
#include <future>
#include <mutex>
#include <thread>
#include <utility>

namespace nudge {

// A thread that runs the newest job that it was given. One that is replaced before it starts never
// runs, and the destructor waits only for one that has started.
class JobThread {
 public:
  void Post(std::packaged_task<void()> job) {
    const std::lock_guard lock(mutex_);
    waiting_ = std::move(job);
    posted_.notify_one();
  }

 private:
  void Run(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (posted_.wait(lock, stop, [&] { return waiting_.valid(); }) && !stop.stop_requested()) {
      auto job = std::exchange(waiting_, {});
      lock.unlock();
      job();
      lock.lock();
    }
  }

  std::mutex mutex_;
  std::condition_variable_any posted_;
  std::packaged_task<void()> waiting_;  // guarded by mutex_
  std::jthread thread_{[this](const std::stop_token& stop) { Run(stop); }};
};

}  // namespace nudge
