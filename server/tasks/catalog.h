#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "policy/policy.h"
#include "policy/worker_runtime.h"

namespace nudge {

// Whether a policy's failure is about what it was given: it refused it, raised an error on it, or
// gave a value that is not finite. Any other is about reaching the policy, and is worth a retry. A
// worker that raises must pass its check again first, so a broken one soon fails in that other way.
inline bool FailsOnThisInput(const absl::Status& status) {
  return absl::IsInvalidArgument(status) || absl::IsInternal(status) || absl::IsOutOfRange(status);
}

// Loads a bundle with the runtime that it names.
absl::StatusOr<Policy> LoadPolicy(const std::filesystem::path& folder, const std::string& device,
                                  const WorkerOptions& workers);

// The policies that a server was started with. They come from its own disk, never the network.
class Catalog {
 public:
  static absl::StatusOr<Catalog> Load(const std::vector<std::filesystem::path>& folders,
                                      const std::string& device, const WorkerOptions& workers);

  absl::StatusOr<const Policy*> Named(const std::string& name) const;

  // Null if it is not served.
  const Policy* WithFingerprint(const std::string& fingerprint) const;

 private:
  std::vector<Policy> policies_;
};

}  // namespace nudge
