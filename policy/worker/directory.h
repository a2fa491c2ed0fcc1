#pragma once

#include <chrono>
#include <future>
#include <set>
#include <string>
#include <vector>

#include "policy/worker_runtime.h"
#include "transport/listen_address.h"

namespace nudge {

// The numeric addresses that the given ones stand for now. Names are looked up on threads of their
// own, so a slow resolver holds up no work. For one thread at a time.
class WorkerDirectory {
 public:
  static absl::StatusOr<WorkerDirectory> Create(const WorkerOptions& options);

  // Starts the look-ups that are due and collects those that have finished. With `wait`, it looks
  // up every name and waits up to three seconds. A name that fails keeps its last addresses.
  std::set<std::string> Addresses(bool wait);

  // Why a name's last look-up failed, for each that did.
  std::vector<std::string> problems() const;

 private:
  using Clock = std::chrono::steady_clock;
  using Hosts = absl::StatusOr<std::vector<std::string>>;

  struct Name {
    ListenAddress given;
    std::vector<std::string> hosts;
    absl::Status problem;
    std::future<Hosts> look_up;
    Clock::time_point due;
  };

  WorkerOptions::Resolve resolve_;
  std::set<std::string> numeric_;
  std::vector<Name> names_;
};

}  // namespace nudge
