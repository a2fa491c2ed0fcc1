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
  std::string name;              // shown in reports; the host's name by default

  // How long the constructor waits for the server and its current version. With zero it does not
  // wait, and the robot runs the frozen policy until a version arrives.
  Seconds connect_timeout{10};

  // How long Close and the destructor wait for the last acknowledgement.
  Seconds close_timeout{30};

  // The size limit of the ticks that wait for the server. Once half of it is used, only takeover
  // ticks are added, and when it is full they replace the other ticks.
  std::size_t backlog_bytes = std::size_t{2} << 30;

  std::optional<std::uint64_t> seed;  // of the noise; random by default

  // Called, from any thread, when the connection is lost or restored, when ticks are lost and when
  // the tick rate is wrong. The default writes a line to standard error.
  std::function<void(const std::string&)> notify;

  WaitHook while_waiting;

  // The folder in which unacknowledged ticks are kept, so that they survive a crash. Robots may
  // share it. By default $NUDGE_SPOOL, else nudge/spool under $XDG_STATE_HOME or ~/.local/state.
  std::filesystem::path spool;

  // How many times a second, at most, each camera sends a preview for the console's viewer. One is
  // at most 12 kB, so the default costs each camera at most 48 kB a second. Zero sends none.
  double preview_hz = 4;
};

}  // namespace nudge
