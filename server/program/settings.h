#pragma once

#include <filesystem>
#include <set>
#include <string>

#include "server/server.h"

namespace nudge {

inline const std::set<std::string> kLogLevels = {"info", "warn", "error"};

// What the flags and the file of `--config` can set.
struct Settings {
  ServerOptions server;
  std::string console;  // IP:PORT or "off"; if empty, the usual address or else a free port
  std::string log_level = "info";
};

// The defaults, with what the TOML file sets. Its relative paths start at its own folder. A failure
// names the line, and for an unknown key the nearest known one.
absl::StatusOr<Settings> ReadSettings(const std::filesystem::path& file);

}  // namespace nudge
