#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "policy/bundle.h"
#include "policy/policy.h"

namespace nudge {

struct WorkerOptions {
  using Resolve = std::function<absl::StatusOr<std::vector<std::string>>(const std::string& name)>;

  // HOST:PORT. Every address of a name is a worker, and names are looked up again every two seconds
  // while there is work. Workers that serve another policy are skipped.
  std::vector<std::string> addresses;

  // A worker that takes longer over one call counts as down, and its work moves to another.
  std::chrono::duration<double> timeout{120};

  // Asked ten times a second, on the caller's thread, while a call waits. It may throw.
  std::function<bool()> give_up;

  // Receives a log line when a worker starts or stops being used.
  std::function<void(const std::string&)> notify;

  // The credentials file for workers that need TLS and a token. Empty means the user's default.
  std::filesystem::path credentials;

  // Gives a name's IP addresses, in place of the system's resolver. It runs on a thread of its own,
  // which may outlive the policy.
  Resolve resolve;
};

// A large policy that runs in `nudge-worker` processes. Loading does not wait for them: a worker
// is used once it has shown the bundle's fingerprint and decoded its check file, and again after
// every restart. The policy's calls fail with kUnavailable while no worker can be reached.
absl::StatusOr<Policy> LoadWorkerPolicy(Bundle bundle, const WorkerOptions& options);

}  // namespace nudge
