#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/statusor.h"

namespace nudge {

// Identifies the server, task and policy that a spool's records are for.
struct SpoolLabel {
  std::string address;
  std::string task;
  std::string fingerprint;
  std::string origin;  // identifies the task on that server; empty until it has been reached

  // Empty if the folder has no label, as while its robot is still making it.
  static std::optional<SpoolLabel> Read(const std::filesystem::path& folder);
};

// Where spools are kept: $NUDGE_SPOOL, else nudge/spool in the user's state folder. Empty for a
// user who has no home.
std::filesystem::path DefaultSpoolRoot();

// One robot's folder under the root, locked for as long as this object lives. The kernel drops
// the lock however the process ends, so a folder that can be locked has no robot.
class SpoolFolder {
 public:
  // Creates and locks a folder that only this user can read.
  static absl::StatusOr<SpoolFolder> Create(const std::filesystem::path& path,
                                            const SpoolLabel& label);

  // Locks an existing folder. Returns nothing if it is in use, missing or another user's.
  static std::optional<SpoolFolder> Claim(const std::filesystem::path& path);

  SpoolFolder(SpoolFolder&& other) noexcept
      : path_(std::move(other.path_)), lock_(std::exchange(other.lock_, -1)) {}
  ~SpoolFolder();

  const std::filesystem::path& path() const { return path_; }

  absl::Status Relabel(const SpoolLabel& label) const;
  void Remove() const;

 private:
  SpoolFolder(std::filesystem::path path, int lock) : path_(std::move(path)), lock_(lock) {}

  std::filesystem::path path_;
  int lock_;
};

}  // namespace nudge
