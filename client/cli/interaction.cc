#include "client/cli/interaction.h"

#include <unistd.h>

#include <iostream>
#include <thread>

#include "client/cli/commands.h"
#include "domain/status_macros.h"

namespace nudge::cli {

void ConfirmDeletion(const SessionStatus& status) {
  if (status.phase != "stopped") {
    throw Error(absl::FailedPreconditionError(absl::StrCat(
        "task '", status.task, "' has a running session; `nudge session stop` it first")));
  }
  const std::string question =
      absl::StrCat("this permanently deletes task '", status.task, "', with its ", status.episodes,
                   " episodes, ", status.human_ticks, " takeover ticks and all versions");
  if (isatty(STDIN_FILENO) == 0) throw Error(Invalid(question, "; add --yes to confirm"));
  std::cerr << question << "\ntype its name to confirm: ";
  if (std::string answer; !std::getline(std::cin, answer) || answer != status.task) {
    throw Error(absl::CancelledError("that is not the task's name, so nothing was deleted"));
  }
}

void WatchSession(const Operator& server, const std::string& task, bool json) {
  constexpr std::chrono::milliseconds kInterval(500);
  const char* lead = json ? "" : (isatty(STDOUT_FILENO) != 0 ? "\x1b[H\x1b[J" : "\n");
  std::string shown;
  for (SessionStatus status = server.Status(task);;) {
    const Output output = Show(status);
    if (output.json != shown) std::cout << lead << (json ? output.json : output.text) << std::flush;
    shown = output.json;
    if (status.phase == "stopped") return;
    std::this_thread::sleep_for(kInterval);
    try {
      status = server.Status(task);
    } catch (const Error& error) {
      if (error.code() != absl::StatusCode::kUnavailable) throw;
      status.problem = error.what();
    }
  }
}

}  // namespace nudge::cli
