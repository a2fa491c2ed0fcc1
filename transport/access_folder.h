#pragma once

#include <filesystem>

namespace nudge {

// The files that `--access DIR` names, for a server or for a worker.
struct AccessFolder {
  std::filesystem::path certificate() const { return path / "certificate.pem"; }
  std::filesystem::path key() const { return path / "key.pem"; }
  std::filesystem::path tokens() const { return path / "tokens"; }

  // Only a server's folder has these: its credentials for calling workers, and the workers' folder.
  std::filesystem::path own_credentials() const { return path / "server.credentials"; }
  AccessFolder worker() const { return {path / "worker"}; }

  std::filesystem::path path;
};

}  // namespace nudge
