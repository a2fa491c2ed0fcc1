#include <iostream>

#include "absl/strings/str_format.h"
#include "domain/status_macros.h"
#include "server/program/commands.h"
#include "transport/issuing.h"

namespace nudge {
namespace {

struct AccessArguments {
  std::vector<Holder> holders() const {
    std::vector<Holder> holders;
    holders.reserve(operators.size() + robots.size() + monitors.size());
    for (const std::string& name : operators) holders.push_back({name, Role::kOperator});
    for (const std::string& name : robots) holders.push_back({name, Role::kRobot});
    for (const std::string& name : monitors) holders.push_back({name, Role::kMonitor});
    return holders;
  }

  AccessFolder folder;
  std::vector<std::string> hosts;
  std::vector<std::string> operators;
  std::vector<std::string> robots;
  std::vector<std::string> monitors;
  std::filesystem::path output = ".";
  std::string name;
};

void SayWhereCredentialsGo(const AccessArguments& arguments) {
  for (const Holder& holder : arguments.holders()) {
    std::cout << "wrote " << CredentialsFile(arguments.output, holder).string() << " ("
              << NameOf(holder.role) << ")\n";
  }
  std::cout << "Move each file to ~/.config/nudge/credentials on the computer that will use it, or "
               "give its path in NUDGE_CREDENTIALS.\n";
}

void SayWhatWorkersNeed(const AccessFolder& folder) {
  std::cout << "Workers that have a copy of " << folder.worker().tokens().string()
            << " need a new copy.\n";
}

absl::Status Init(AccessArguments arguments) {
  if (arguments.holders().empty()) {
    arguments.operators = {"operator"};
    arguments.robots = {"robot"};
  }
  const AccessFolder& folder = arguments.folder;
  NUDGE_RETURN_IF_ERROR(
      CreateAccess(folder, arguments.hosts, arguments.holders(), arguments.output));
  SayWhereCredentialsGo(arguments);
  std::cout << "Start the server with --access " << folder.path.string()
            << ", and workers with --access " << folder.worker().path.string() << ".\n";
  return absl::OkStatus();
}

absl::Status Add(const AccessArguments& arguments) {
  if (arguments.holders().empty())
    return Invalid("give --robot NAME or --operator NAME, or --monitor NAME");
  NUDGE_RETURN_IF_ERROR(IssueTokens(arguments.folder, arguments.holders(), arguments.output));
  SayWhereCredentialsGo(arguments);
  SayWhatWorkersNeed(arguments.folder);
  return absl::OkStatus();
}

absl::Status List(const AccessArguments& arguments) {
  NUDGE_ASSIGN_OR_RETURN(const TokenList tokens, TokenList::Read(arguments.folder.tokens()));
  for (const Holder& holder : tokens.holders()) {
    std::cout << absl::StrFormat("%-8s  %s\n", NameOf(holder.role), holder.name);
  }
  return absl::OkStatus();
}

absl::Status Revoke(const AccessArguments& arguments) {
  NUDGE_RETURN_IF_ERROR(RevokeToken(arguments.folder, arguments.name));
  std::cout << "revoked " << arguments.name << '\n';
  SayWhatWorkersNeed(arguments.folder);
  return absl::OkStatus();
}

}  // namespace

std::vector<Command> AddAccessCommands(CLI::App& app) {
  const auto arguments = std::make_shared<AccessArguments>();
  CLI::App* access = app.add_subcommand("access", "Make certificates and tokens for a network");
  access->require_subcommand(1);
  access->footer("Example: nudge-server access init access --operator ada --robot arm-1");
  CLI::App* init = access->add_subcommand("init", "Make the certificates and the first tokens");
  CLI::App* add = access->add_subcommand("add", "Make more tokens");
  CLI::App* list = access->add_subcommand("list", "Show each token's role and name");
  CLI::App* revoke =
      access->add_subcommand("revoke", "Revoke a token and close its open connections");
  for (CLI::App* command : {init, add, list, revoke}) {
    command
        ->add_option("folder", arguments->folder.path,
                     "The folder that the server is given as --access")
        ->required();
  }
  for (CLI::App* command : {init, add}) {
    command->add_option("--robot", arguments->robots, "A robot's name; may be repeated")
        ->allow_extra_args(false);
    command->add_option("--operator", arguments->operators, "An operator's name; may be repeated")
        ->allow_extra_args(false);
    command
        ->add_option("--monitor", arguments->monitors,
                     "The name of a metrics scraper, which may only read /metrics")
        ->allow_extra_args(false);
    command
        ->add_option("--output", arguments->output, "The folder in which to write NAME.credentials")
        ->capture_default_str();
  }
  init->add_option("--host", arguments->hosts,
                   "A name or IP address by which browsers reach the server; may be repeated")
      ->allow_extra_args(false);
  revoke->add_option("name", arguments->name, "The token's name, as `access list` shows it")
      ->required();
  return {{init, [=] { return Init(*arguments); }},
          {add, [=] { return Add(*arguments); }},
          {list, [=] { return List(*arguments); }},
          {revoke, [=] { return Revoke(*arguments); }}};
}

}  // namespace nudge
