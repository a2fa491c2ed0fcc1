// `nudge pedal`, which needs no server.
#pragma once

#include <ostream>

#include "client/cli/commands.h"
#include "client/rig/pedal.h"

namespace nudge::cli {

Output Show(const std::vector<InputDevice>& devices);

// Writes a line for each press and each change of control, until the pedal's quit key.
void WatchPedal(const PedalOptions& options, bool json, std::ostream& out);

}  // namespace nudge::cli
