#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "policy/policy.h"
#include "policy/worker_runtime.h"

namespace nudge {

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
