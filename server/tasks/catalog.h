#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "policy/policy.h"
#include "policy/worker_runtime.h"

namespace nudge {

// Whether the policy failed because of this particular input: it rejected it, raised an error on
// it, or returned a value that is not finite. Any other failure means that the policy could not be
// reached, and is worth retrying. A worker that raises an error must pass its output check again
// before further use, so a broken worker soon fails in that second way.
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
