// The interactive commands. Both throw Error.
#pragma once

#include <string>

#include "client/operator.h"

namespace nudge::cli {

// Returns only if the person at the terminal types the task's name.
void ConfirmDeletion(const SessionStatus& status);

// Prints the status whenever it changes, until the session is stopped. On a terminal it overwrites
// the previous status. It keeps running if the server restarts.
void WatchSession(const Operator& server, const std::string& task, bool json);

}  // namespace nudge::cli
