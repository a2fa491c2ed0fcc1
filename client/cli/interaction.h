// Where the command line talks with a person. Both throw Error.
#pragma once

#include <string>

#include "client/operator.h"

namespace nudge::cli {

// Returns only if the person at the terminal types the task's name.
void ConfirmDeletion(const SessionStatus& status);

// Prints the status whenever it changes, over the last one on a terminal, until the session is
// stopped. It outlasts a restart of the server.
void WatchSession(const Operator& server, const std::string& task, bool json);

}  // namespace nudge::cli
