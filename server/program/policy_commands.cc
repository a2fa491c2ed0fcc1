#include <iostream>

#include "domain/status_macros.h"
#include "policy/locality.h"
#include "server/program/commands.h"
#include "server/program/invert_file.h"
#include "server/tasks/catalog.h"

namespace nudge {
namespace {

struct Arguments {
  std::filesystem::path policy;
  std::filesystem::path input;
  std::filesystem::path output;
  std::vector<std::string> workers;
  std::vector<int> rows;
  std::string solver = "default";
  std::string device = "cpu";
};

absl::Status Invert(const Arguments& arguments) {
  NUDGE_ASSIGN_OR_RETURN(const Policy policy, LoadPolicy(arguments.policy, arguments.device,
                                                         {.addresses = arguments.workers}));
  NUDGE_ASSIGN_OR_RETURN(
      const std::string summary,
      InvertFile(policy, arguments.input, arguments.output,
                 arguments.solver == "paper" ? kPaperSolver : InversionOptions{}));
  std::cout << summary << '\n';
  return absl::OkStatus();
}

absl::Status Probe(const Arguments& arguments) {
  NUDGE_ASSIGN_OR_RETURN(const Policy policy, LoadPolicy(arguments.policy, arguments.device,
                                                         {.addresses = arguments.workers}));
  NUDGE_ASSIGN_OR_RETURN(const auto results, ProbeLocality(policy, arguments.rows));
  std::cout << Describe(results);
  return absl::OkStatus();
}

}  // namespace

std::vector<Command> AddPolicyCommands(CLI::App& app) {
  const auto arguments = std::make_shared<Arguments>();
  CLI::App* invert = app.add_subcommand("invert", "Find the noise for a file of action chunks");
  invert->add_option("--policy", arguments->policy, "The policy bundle")->required();
  invert->add_option("--worker", arguments->workers, "The address of a nudge-worker");
  invert->add_option("--input", arguments->input, "A safetensors file with `state` and `actions`")
      ->required();
  invert
      ->add_option("--output", arguments->output,
                   "The safetensors file to write, with `noise`, `error` and `calls`")
      ->required();
  invert
      ->add_option("--solver", arguments->solver,
                   "`paper` runs 16 fixed-point iterations for each sampler step")
      ->check(CLI::IsMember({"default", "paper"}));
  invert->add_option("--device", arguments->device, "For an aoti policy: cpu, cuda or cuda:N");

  CLI::App* probe = app.add_subcommand("locality", "Tell whether prefix inversion suits a policy");
  probe->add_option("--policy", arguments->policy, "The policy bundle")->required();
  probe->add_option("--worker", arguments->workers, "The address of a nudge-worker");
  probe->add_option("--rows", arguments->rows,
                    "How many leading rows of the noise to change; may be repeated");
  probe->add_option("--device", arguments->device, "For an aoti policy: cpu, cuda or cuda:N");
  return {{invert, [=] { return Invert(*arguments); }}, {probe, [=] { return Probe(*arguments); }}};
}

}  // namespace nudge
