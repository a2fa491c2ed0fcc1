#pragma once

#include <unistd.h>

#include <mutex>

#include "client/robot.h"
#include "python/bindings.h"

namespace nudge::python {

// With the GIL released, nothing else keeps two Python threads out of one Robot.
struct SharedRobot {
  SharedRobot(const std::string& address, const RobotOptions& options) : robot(address, options) {}

  template <typename Work>
  auto Locked(Work work) {
    if (getpid() != process) {  // nothing would write or send the ticks
      throw Error(absl::FailedPreconditionError(
          "this robot was made before a fork; make it in the process that uses it, and start that"
          " process with `spawn`"));
    }
    const ReleasedGil released;
    const std::lock_guard lock(mutex);
    return work(robot);
  }

  const pid_t process = getpid();
  Robot robot;
  std::recursive_mutex mutex;  // a signal handler may call in from within Close
};

}  // namespace nudge::python
