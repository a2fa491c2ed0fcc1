#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "domain/mutex.h"
#include "policy/worker/directory.h"
#include "policy/worker/link.h"

namespace nudge {

// Where a field finds workers to use. Any thread may call it.
class WorkerSource {
 public:
  using Link = std::shared_ptr<const WorkerLink>;

  virtual ~WorkerSource() = default;

  // At least one.
  virtual absl::StatusOr<std::vector<Link>> Usable() = 0;

  // Says that the worker has died, stalled or restarted.
  virtual void Drop(const Link& link, const absl::Status& cause) = 0;
};

// Tracks which of the directory's addresses have a worker that is up and has passed the check.
class WorkerPool : public WorkerSource {
 public:
  using Check = std::function<absl::Status(const Link&)>;

  WorkerPool(std::string fingerprint, WorkerOptions options, WorkerDirectory directory,
             Check check);

  // Waits for absent workers only if there is no other. Each call starts the list at the next
  // worker, so that single observations are spread too.
  absl::StatusOr<std::vector<Link>> Usable() override;
  void Drop(const Link& link, const absl::Status& cause) override;

 private:
  using Clock = std::chrono::steady_clock;

  struct Worker {
    std::string address;
    std::shared_ptr<v1::WorkerService::Stub> stub;
    Link trusted;
    absl::Status problem;          // why it is not trusted
    std::string refused_instance;  // the process that failed the check, which is not repeated
    std::unique_ptr<DescribeCall> probe;
    Clock::time_point next_probe;
  };

  void FollowDirectory(bool wait) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void StartProbes(bool all) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status WhyNone() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<Link> Admit(Worker& worker, const DescribeCall& probe);
  void SetAside(Worker& worker, const absl::Status& cause);

  const std::string fingerprint_;
  const WorkerOptions options_;
  const Check check_;

  Mutex mutex_;
  WorkerDirectory directory_ ABSL_GUARDED_BY(mutex_);
  std::vector<Worker> workers_ ABSL_GUARDED_BY(mutex_);
  std::size_t turn_ ABSL_GUARDED_BY(mutex_);
};

// Whether a failure is the worker's own, so that another worker or a later try may succeed.
bool WorkerIsDown(const absl::Status& status);

}  // namespace nudge
