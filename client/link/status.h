#pragma once

#include <cstdint>
#include <string>

namespace nudge {

struct SpoolStatus {
  std::string folder;             // this robot's own
  std::size_t bytes = 0;          // that wait for the server, out of `backlog_bytes`
  std::int64_t unwritten = 0;     // the newest records, which a crash at this moment would lose
  std::size_t adopted_bytes = 0;  // left by earlier robots, and being sent
  std::string problem;            // why the disk is not being written
};

struct RobotStatus {
  bool connected = false;
  bool session_running = false;
  std::string instruction;
  std::int64_t version = 0;         // that this episode runs
  std::int64_t next_version = 0;    // that the next episode will run
  std::int64_t unacknowledged = 0;  // ticks and episode ends
  std::int64_t lost_ticks = 0;      // dropped from a full backlog, refused, or gone from the server

  // The first of these that applies: why nothing is being acknowledged, the spool's problem, a
  // wrong tick rate in this episode, and why the task's learning is stuck, withheld or behind.
  std::string problem;
  SpoolStatus spool;

  // The number of the current or last episode, as the CLI and the console show it. It is 0 until
  // the server has stored one of the episode's ticks.
  std::int64_t episode_number = 0;
};

}  // namespace nudge
