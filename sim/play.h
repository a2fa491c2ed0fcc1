#pragma once

#include <cstdint>
#include <optional>
#include <ostream>
#include <string>

#include "client/rig/terminal.h"
#include "client/robot.h"

namespace nudge::sim {

struct PlayOptions {
  // The speed while the policy drives, as a fraction of real time. At full speed the gripper misses
  // the cube before most people can react.
  double speed = 0.5;
  std::uint64_t seed = 0;  // of the layouts
  std::optional<std::int64_t> episodes;
  std::string console;  // a URL to show under the scene
};

// A person supervises the scene from a terminal, until they quit or its input ends.
//
// During a takeover, time passes only while keys are pressed: a terminal's keys repeat unevenly,
// and the gaps between them would be taught as waits.
void PlayAtTerminal(Robot& robot, Terminal& terminal, std::ostream& screen,
                    const PlayOptions& options);

}  // namespace nudge::sim
