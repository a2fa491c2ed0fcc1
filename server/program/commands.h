// The jobs of nudge-server. Each function adds its flags or subcommands, and returns what to run
// once the command line is parsed.
#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <vector>

#include "absl/status/status.h"

namespace nudge {

struct Command {
  const CLI::App* parser;
  std::function<absl::Status()> run;
};

Command AddServeFlags(CLI::App& app);

// `invert` and `locality`, which need a policy and no database.
std::vector<Command> AddPolicyCommands(CLI::App& app);

// `access init`, `add`, `list` and `revoke`.
std::vector<Command> AddAccessCommands(CLI::App& app);

}  // namespace nudge
