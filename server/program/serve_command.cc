#include <spdlog/spdlog.h>
#include <sys/stat.h>

#include <csignal>
#include <iostream>

#include "domain/status_macros.h"
#include "server/console/console.h"
#include "server/program/commands.h"
#include "server/program/settings.h"
#include "storage/offline/file_header.h"

namespace nudge {
namespace {

absl::Status Serve(const Settings& settings) {
  // A database's tasks can be read and exported with no policy.
  std::error_code absent;
  if (settings.server.data.empty() ||
      (settings.server.policies.empty() &&
       !std::filesystem::exists(settings.server.data / storage::kDatabaseName, absent))) {
    return Invalid("--data and --policy are required, or `data` and `policies` in the file of",
                   " --config; see --help");
  }
  spdlog::set_level(spdlog::level::from_str(settings.log_level));
  umask(S_IRWXG | S_IRWXO);  // the data is private even in a folder that is not

  // Blocked before any thread starts, so that all inherit it and only sigwait sees them.
  sigset_t stops;
  sigemptyset(&stops);
  sigaddset(&stops, SIGINT);
  sigaddset(&stops, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &stops, nullptr);
  std::signal(SIGPIPE, SIG_IGN);

  NUDGE_ASSIGN_OR_RETURN(const auto placement,
                         console::Placement::Settle(settings.console, settings.server));
  NUDGE_ASSIGN_OR_RETURN(const auto server, Server::Start(settings.server));
  NUDGE_ASSIGN_OR_RETURN(const auto console,
                         console::Console::Start(placement, *server, settings.server));
  // In one write, since a caller may close the pipe after the first line.
  std::cout << absl::StrCat("listening on ", server->address(), "\nconsole ",
                            console ? "at " + console->url() : console::kOff, "\n")
            << std::flush;
  int received = 0;
  sigwait(&stops, &received);
  spdlog::info("stopping on {}", received == SIGINT ? "SIGINT" : "SIGTERM");
  server->Interrupt();
  return absl::OkStatus();
}

}  // namespace

Command AddServeFlags(CLI::App& app) {
  const auto settings = std::make_shared<Settings>();
  ServerOptions& options = settings->server;
  const CLI::Option* config =
      app.add_option("--config", "A TOML file of these settings, which flags override")
          ->type_name("FILE");
  const std::vector<CLI::Option*> flags = {
      app.add_option("--data", options.data, "Folder for the database; made if missing"),
      app.add_option("--policy", options.policies, "A policy bundle to serve; may be repeated"),
      app.add_option("--worker", options.workers,
                     "HOST:PORT of a nudge-worker; every address of HOST is used. May be repeated"),
      app.add_option("--listen", options.listen,
                     "IP:PORT; port 0 picks a free one. A non-loopback address needs --access")
          ->capture_default_str(),
      app.add_option(
             "--console", settings->console,
             "IP:PORT of the web console, /metrics and /healthz, or off. A non-loopback address"
             " needs --access")
          ->default_str(console::kUsualAddress),
      app.add_option("--access", options.access,
                     "Require TLS and tokens, using the folder that `access init` made"),
      app.add_option("--device", options.device, "For aoti policies: cpu, cuda or cuda:N")
          ->capture_default_str(),
      app.add_option("--learn-without", options.learner.without,
                     "For ablation studies: a part of the learner to leave out")
          ->transform(CLI::CheckedTransformer(
              std::map<std::string, LearnerPart>{{"critics", LearnerPart::kCritics},
                                                 {"own-chunks", LearnerPart::kOwnChunks},
                                                 {"action-metric", LearnerPart::kActionMetric},
                                                 {"outlier-weight", LearnerPart::kOutlierWeight}}))
          ->group(""),
      app.add_option("--log-level", settings->log_level,
                     "The lowest level of message that is logged to standard error")
          ->check(CLI::IsMember(kLogLevels))};
  return {&app, [=] {
            if (config->count() > 0) {
              NUDGE_ASSIGN_OR_RETURN(*settings, ReadSettings(config->as<std::string>()));
              for (CLI::Option* flag : flags) {
                if (flag->count() > 0) flag->run_callback();  // stores its value again
              }
            }
            return Serve(*settings);
          }};
}

}  // namespace nudge
