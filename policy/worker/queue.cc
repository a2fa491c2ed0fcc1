#include "policy/worker/queue.h"

#include <utility>

namespace nudge {
namespace {

// A replan is two calls, with the robot's draw of noise between them. Background work that began
// in that gap would hold it up for a whole piece.
constexpr std::chrono::milliseconds kWaitForSecondCall(5);

absl::Status Stopping() { return absl::UnavailableError("the worker is stopping"); }

}  // namespace

void WorkerQueue::Push(Job job, bool urgent) {
  Lock lock(mutex_);
  if (closed_) {
    lock.unlock();
    return job.finish(Stopping());
  }
  (urgent ? urgent_ : background_).push_back(std::move(job));
  pushed_.notify_one();
}

void WorkerQueue::Work(std::chrono::milliseconds patience) {
  Lock lock(mutex_);
  if (!pushed_.wait_for(lock, patience, [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
        return urgent_.size() + background_.size();
      })) {
    return;
  }
  if (last_was_urgent_)
    pushed_.wait_for(lock, kWaitForSecondCall,
                     [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return !urgent_.empty(); });
  last_was_urgent_ = !urgent_.empty();
  // The job stays queued while it runs, so Close answers it even if its piece throws.
  std::deque<Job>& queue = urgent_.empty() ? background_ : urgent_;
  Job& job = queue.front();
  lock.unlock();
  const absl::StatusOr<bool> done = job.piece();
  if (!done.value_or(true)) return;
  lock.lock();
  const Job ended = std::move(job);
  queue.pop_front();
  lock.unlock();
  ended.finish(done.status());
}

void WorkerQueue::Close() {
  Lock lock(mutex_);
  closed_ = true;
  const auto queues = {std::exchange(urgent_, {}), std::exchange(background_, {})};
  lock.unlock();
  for (const auto& queue : queues) {
    for (const Job& job : queue) job.finish(Stopping());
  }
}

int WorkerQueue::size() const {
  const Lock lock(mutex_);
  return static_cast<int>(urgent_.size() + background_.size());
}

}  // namespace nudge
