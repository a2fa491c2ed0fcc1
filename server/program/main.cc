#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "server/program/commands.h"

namespace nudge {
namespace {

int Main(int argc, char** argv) {
  CLI::App app(
      "Adapts frozen flow-matching policies from the corrections that robots stream to it.");
  app.set_version_flag("--version", NUDGE_VERSION);
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return absl::StrCat("nudge-server: ", error.what(), "; see --help\n");
  });
  const Command serve = AddServeFlags(app);
  std::vector<Command> commands = AddPolicyCommands(app);
  std::ranges::copy(AddAccessCommands(app), std::back_inserter(commands));
  CLI11_PARSE(app, argc, argv);

  spdlog::set_default_logger(spdlog::stderr_color_mt("nudge"));

  const auto named = std::ranges::find_if(commands, &CLI::App::parsed, &Command::parser);
  const absl::Status status = (named == commands.end() ? serve : *named).run();
  if (!status.ok()) std::cerr << "nudge-server: " << status.message() << '\n';
  return status.ok() ? 0 : 1;
}

}  // namespace
}  // namespace nudge

int main(int argc, char** argv) try {
  return nudge::Main(argc, argv);
} catch (const std::exception& error) {
  std::cerr << "nudge-server: " << error.what() << '\n';
  return 1;
}
