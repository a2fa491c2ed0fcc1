#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "domain/waiting.h"

namespace nudge {

struct RobotOptions {
  std::string task;
  std::filesystem::path policy;  // the bundle's folder; its weights are not needed
  std::string name;              // for people to read; the host's name by default

  // How long the constructor waits for the server and its current version. With zero it does not
  // wait, and runs the unadapted policy until they come.
  Seconds connect_timeout{10};

  // How long Close and the destructor wait for the last acknowledgement.
  Seconds close_timeout{30};

  // The room for ticks that wait for the server. Past half of it only corrections are added, and
  // when it is full they displace the other ticks.
  std::size_t backlog_bytes = std::size_t{2} << 30;

  std::optional<std::uint64_t> seed;  // of the noise; random by default

  // Told, from any thread, when the link is lost or back, when ticks are lost and when the tick
  // rate is wrong. The default writes a line to standard error.
  std::function<void(const std::string&)> notify;

  WaitHook while_waiting;

  // Where those ticks wait, so that they outlive this process. Robots may share it. By default
  // $NUDGE_SPOOL, else nudge/spool under $XDG_STATE_HOME or ~/.local/state.
  std::filesystem::path spool;

  // How many times a second, at most, each camera sends a preview for the console's viewer. One is
  // at most 12 kB, so the default costs each camera at most 48 kB a second. Zero sends none.
  double preview_hz = 4;
};

}  // namespace nudge
