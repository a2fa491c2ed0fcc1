#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "absl/status/statusor.h"

namespace nudge {

// The one file that a client needs: its token, and the certificates that it trusts. It holds no
// private key, so it cannot make its holder a server or a worker.
struct Credentials {
  // NUDGE_CREDENTIALS if it is set, or else the default path if there is a file there.
  static std::optional<std::filesystem::path> Find();

  // nudge/credentials in the user's configuration folder; empty for a user with no home.
  static std::filesystem::path DefaultPath();

  // Error messages never include the file's contents.
  static absl::StatusOr<Credentials> Read(const std::filesystem::path& file);

  // Refuses to replace a file.
  absl::Status Create(const std::filesystem::path& file) const;

  std::string token;
  std::string server_certificate;
  std::string worker_certificate;
};

}  // namespace nudge
