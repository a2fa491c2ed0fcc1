#pragma once

#include <mutex>

#include "client/robot.h"
#include "python/bindings.h"

namespace nudge::python {

// With the GIL released, nothing else keeps two Python threads out of one Robot.
struct SharedRobot {
  SharedRobot(const std::string& address, const RobotOptions& options) : robot(address, options) {}

  template <typename Work>
  auto Locked(Work work) {
    const ReleasedGil released;
    const std::lock_guard lock(mutex);
    return work(robot);
  }

  Robot robot;
  std::recursive_mutex mutex;  // a signal handler may call in from within Close
};

}  // namespace nudge::python
