#include "client/cli/help.h"

#include <CLI/CLI.hpp>
#include <array>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "domain/suggestion.h"

namespace nudge::cli {
namespace {

// A command's help shows the examples that start with that command.
constexpr auto kExamples = std::to_array<std::string_view>(
    {"nudge session start stack --policy pick-and-place",
     "nudge session watch stack",
     "nudge session status stack --json",
     "nudge session history stack",
     "nudge session list --server lab:7470",
     "nudge session wait stack --timeout 60",
     "nudge session evaluate stack 12 0 --episodes 20",
     "nudge session search stack --tickets 10",
     "nudge session stop stack",
     "nudge import stack episodes.safetensors",
     "nudge export stack episodes.safetensors",
     "nudge episode list stack",
     "nudge episode show stack 13",
     "nudge episode relabel stack 13 failure",
     "nudge episode discard stack 13",
     "nudge episode restore stack 13",
     "nudge actor pull stack --output stack.safetensors",
     "nudge actor list stack",
     "nudge actor pin stack 12",
     "nudge actor apply stack.safetensors --input states.safetensors --output noise.safetensors",
     "nudge task fork stack stack-2 --policy fine-tuned",
     "nudge task delete stack",
     "nudge backup monday.db",
     "nudge restore monday.db --data restored",
     "nudge pedal --list"});

constexpr std::string_view kFirstSteps = R"(
  nudge session start stack --policy pick-and-place
  nudge session watch stack
  nudge actor pull stack --output stack.safetensors
  nudge session start --help)";

std::string PathOf(const CLI::App& command) {
  const CLI::App* parent = command.get_parent();
  return (parent != nullptr ? PathOf(*parent) + " " : "") + command.get_name();
}

template <typename App>
auto CommandsOf(App& app) {
  return app.get_subcommands([](App*) { return true; });
}

}  // namespace

void AddExamples(CLI::App& app) {
  std::string lines;
  for (const std::string_view example : kExamples) {
    if (example.starts_with(PathOf(app) + " ")) lines.append("\n  ").append(example);
  }
  if (app.get_parent() == nullptr) lines = kFirstSteps;
  app.footer(lines.empty() ? "" : "EXAMPLES:" + lines);
  app.get_formatter()->enable_footer_formatting(false);
  for (CLI::App* command : CommandsOf(app)) AddExamples(*command);
}

std::string Complaint(const CLI::App* app, const CLI::Error& error) {
  const CLI::App* reached = app;
  while (!reached->get_subcommands().empty()) reached = reached->get_subcommands().front();
  std::vector<std::string> names;
  for (const CLI::App* command : CommandsOf(*reached)) names.push_back(command->get_name());
  const std::vector<std::string> extras = app->remaining(true);
  std::string cause = error.what();
  if (!names.empty() && !extras.empty() && !extras.front().starts_with('-')) {
    const std::string& typed = extras.front();
    std::string suggestion = Suggestion(typed, names);
    for (const CLI::App* group : CommandsOf(*reached)) {
      if (suggestion.empty() && group->get_subcommand_no_throw(typed) != nullptr) {
        suggestion = absl::StrCat(" (did you mean '", group->get_name(), " ", typed, "'?)");
      }
    }
    cause = absl::StrCat("unknown command '", typed, "'", suggestion);
  } else if (!names.empty() && extras.empty() && error.get_name() == "RequiredError") {
    cause = "give one of the commands " + absl::StrJoin(names, ", ");
  }
  return absl::StrCat("nudge: ", cause, "; see `", PathOf(*reached), " --help`\n");
}

}  // namespace nudge::cli
