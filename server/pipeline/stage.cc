#include "server/pipeline/stage.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "server/maintenance/background.h"

namespace nudge {
namespace {

constexpr int kThreads = 4;
constexpr std::chrono::milliseconds kFirstRetry(250);
constexpr std::chrono::seconds kSlowestRetry(8);

}  // namespace

Stage::Stage(std::string name, Turn turn, std::function<void()> after_turn)
    : name_(std::move(name)), turn_(std::move(turn)), after_turn_(std::move(after_turn)) {
  for (int i = 0; i < kThreads; ++i) threads_.emplace_back(std::bind_front(&Stage::Run, this));
}

void Stage::Stop() {
  for (std::jthread& thread : threads_) thread.request_stop();
  threads_.clear();
}

void Stage::Wake(const Task& task) {
  const Lock lock(mutex_);
  if (std::ranges::count(queue_, &task) == 0) queue_.push_back(&task);
  ++changes_;
  if (!running_.contains(&task)) woken_.notify_one();
}

bool Stage::IsBusy(const Task& task) const {
  const Lock lock(mutex_);
  return running_.contains(&task) || std::ranges::count(queue_, &task) > 0;
}

absl::Status Stage::Problem(const Task& task) const {
  const Lock lock(mutex_);
  const auto found = failures_.find(&task);
  return found == failures_.end() ? absl::OkStatus() : found->second.status;
}

const Task* Stage::NextTask(const std::stop_token& stop) {
  Lock lock(mutex_);
  while (!stop.stop_requested()) {
    auto soonest = Clock::now() + std::chrono::hours(24);
    for (const Task* task : queue_) {
      if (running_.contains(task)) continue;
      const auto failure = failures_.find(task);
      if (failure == failures_.end() || failure->second.retry <= Clock::now()) {
        std::erase(queue_, task);
        running_.insert(task);
        return task;
      }
      soonest = std::min(soonest, failure->second.retry);
    }
    const std::uint64_t seen = changes_;
    woken_.wait_until(lock, stop, soonest,
                      [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return changes_ != seen; });
  }
  return nullptr;
}

void Stage::Run(const std::stop_token& stop) {
  YieldToIngest();
  while (const Task* task = NextTask(stop)) {
    absl::StatusOr<bool> more;
    try {
      more = turn_(*task, stop);
    } catch (const std::exception& error) {
      more = absl::InternalError(error.what());
    }
    if (stop.stop_requested()) return;
    Lock lock(mutex_);
    running_.erase(task);
    if (more.ok()) {
      if (failures_.erase(task)) spdlog::info("task '{}': {} has recovered", task->name, name_);
    } else {
      Failure& failure = failures_[task];
      const absl::Status status = At(name_, more.status());
      if (status != failure.status) spdlog::error("task '{}': {}", task->name, status.message());
      const auto delay = std::clamp<Clock::duration>(2 * failure.delay, kFirstRetry, kSlowestRetry);
      failure = {status, delay, Clock::now() + delay};
    }
    // This thread may go on to another task, so a second one must look at what is queued.
    ++changes_;
    woken_.notify_one();
    lock.unlock();
    if (more.value_or(true)) Wake(*task);
    after_turn_();
  }
}

}  // namespace nudge
