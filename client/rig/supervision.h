#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>

#include "client/rig/pedal.h"
#include "client/robot.h"

namespace nudge {

struct SupervisionOptions {
  // An episode times out after this much of the policy's driving. A takeover or a lost pedal stops
  // the clock, so a correction is never cut short.
  double episode_seconds = 60;

  // A reset ends by itself after this long with the pedal up. By default, and before the first
  // episode, only a key starts the robot.
  std::optional<double> reset_seconds;

  std::optional<std::int64_t> episodes;  // quit after this many that were not discarded
};

// The course of a session at a rig, from what the pedal says. It counts ticks and has no clock.
//
//   reset ──next, success or failure key, or reset_seconds──▶ episode
//   episode ──success, failure, discard, quit or time-out──▶ reset
//
// In a reset the robot holds still, or follows the person, and nothing is recorded.
class Supervision {
 public:
  // What to do on this tick, in this order.
  struct Step {
    std::optional<Outcome> end;
    bool discard = false;
    bool quit = false;
    bool begin = false;
    bool in_episode = false;
    Control control = Control::kNeither;
  };

  // Throws Error for an option out of range.
  Supervision(double control_hz, SupervisionOptions options);

  // Call it once a tick.
  Step Next(const PedalReading& pedal);

  // Who has control, the version, recent success and the link. `link` is null with no server.
  std::string StatusLine(std::int64_t version, const RobotStatus* link) const;

 private:
  void InEpisode(const PedalReading& pedal, Step& step);
  void InReset(const PedalReading& pedal, Step& step);

  double control_hz_;
  SupervisionOptions options_;
  bool in_episode_ = false;
  std::int64_t begun_ = 0;
  std::int64_t kept_ = 0;
  std::int64_t ticks_ = 0;     // of this episode or reset
  std::int64_t up_ticks_ = 0;  // with the pedal up: in all of an episode, in a row in a reset
  bool aided_ = false;
  std::deque<bool> recent_;  // whether each was an unaided success
  std::string last_end_;
  PedalReading pedal_;
};

}  // namespace nudge
