#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <iostream>

#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "domain/status_macros.h"
#include "policy/locality.h"
#include "server/catalog.h"
#include "server/invert_file.h"
#include "server/server.h"

namespace nudge {
namespace {

absl::Status Serve(const ServerOptions& options) {
  if (options.data.empty() || options.policies.empty()) {
    return Invalid("--data and --policy are required; see --help");
  }
  // Blocked before any thread starts, so that all inherit it and only sigwait sees them.
  sigset_t stops;
  sigemptyset(&stops);
  sigaddset(&stops, SIGINT);
  sigaddset(&stops, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &stops, nullptr);
  std::signal(SIGPIPE, SIG_IGN);

  NUDGE_ASSIGN_OR_RETURN(const auto server, Server::Start(options));
  std::cout << "listening on " << server->address() << '\n' << std::flush;
  int received = 0;
  sigwait(&stops, &received);
  spdlog::info("stopping on {}", received == SIGINT ? "SIGINT" : "SIGTERM");
  return absl::OkStatus();
}

struct InvertArguments {
  std::filesystem::path policy;
  std::filesystem::path input;
  std::filesystem::path output;
  std::vector<std::string> workers;
  std::string solver = "default";
  std::string device = "cpu";
};

absl::Status Invert(const InvertArguments& arguments) {
  NUDGE_ASSIGN_OR_RETURN(const Policy policy, LoadPolicy(arguments.policy, arguments.device,
                                                         {.addresses = arguments.workers}));
  NUDGE_ASSIGN_OR_RETURN(
      const std::string summary,
      InvertFile(policy, arguments.input, arguments.output,
                 arguments.solver == "paper" ? kPaperSolver : InversionOptions{}));
  std::cout << summary << '\n';
  return absl::OkStatus();
}

absl::Status Probe(const InvertArguments& arguments, const std::vector<int>& rows) {
  NUDGE_ASSIGN_OR_RETURN(const Policy policy, LoadPolicy(arguments.policy, arguments.device,
                                                         {.addresses = arguments.workers}));
  NUDGE_ASSIGN_OR_RETURN(const auto results, ProbeLocality(policy, rows));
  std::cout << Describe(results);
  return absl::OkStatus();
}

int Main(int argc, char** argv) {
  CLI::App app(
      "Adapts frozen flow-matching policies from the corrections that robots stream to it.");
  app.set_version_flag("--version", NUDGE_VERSION);
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return absl::StrCat("nudge-server: ", error.what(), "; see --help\n");
  });
  ServerOptions options;
  std::string log_level = "info";
  app.add_option("--data", options.data, "Folder for the database; made if missing");
  app.add_option("--policy", options.policies, "A policy bundle to serve; may be repeated");
  app.add_option("--worker", options.workers, "The address of a nudge-worker; may be repeated");
  app.add_option("--listen", options.listen, "Loopback address; port 0 picks a free one")
      ->capture_default_str();
  app.add_option("--device", options.learner.device,
                 "For the learner and aoti policies: cpu, cuda or cuda:N")
      ->capture_default_str();
  app.add_option("--log-level", log_level, "How much goes to standard error")
      ->check(CLI::IsMember({"info", "warn", "error"}));

  InvertArguments arguments;
  CLI::App* invert = app.add_subcommand("invert", "Find the noise for a file of action chunks");
  invert->add_option("--policy", arguments.policy, "The policy bundle")->required();
  invert->add_option("--worker", arguments.workers, "The address of a nudge-worker");
  invert->add_option("--input", arguments.input, "Tensors `state` and `actions`")->required();
  invert->add_option("--output", arguments.output, "Gets `noise`, `error` and `calls`")->required();
  invert->add_option("--solver", arguments.solver, "`paper` is 16 plain iterations a step")
      ->check(CLI::IsMember({"default", "paper"}));
  invert->add_option("--device", arguments.device, "For an aoti policy: cpu, cuda or cuda:N");

  std::vector<int> rows;
  CLI::App* probe = app.add_subcommand("locality", "Tell whether prefix inversion suits a policy");
  probe->add_option("--policy", arguments.policy, "The policy bundle")->required();
  probe->add_option("--worker", arguments.workers, "The address of a nudge-worker");
  probe->add_option("--rows", rows, "How many first rows of noise to change; may be repeated");
  probe->add_option("--device", arguments.device, "For an aoti policy: cpu, cuda or cuda:N");
  CLI11_PARSE(app, argc, argv);

  // gRPC's own log repeats, less clearly, what is reported here.
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
  spdlog::set_default_logger(spdlog::stderr_color_mt("nudge"));
  spdlog::set_level(spdlog::level::from_str(log_level));

  const absl::Status status = invert->parsed()  ? Invert(arguments)
                              : probe->parsed() ? Probe(arguments, rows)
                                                : Serve(options);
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
