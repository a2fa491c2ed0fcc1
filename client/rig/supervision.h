#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "client/rig/pedal.h"
#include "client/robot.h"

namespace nudge {

struct SupervisionOptions {
  // An episode times out after this much of the policy's driving. A takeover, a blend or a hold
  // stops the clock, so a correction is never cut short.
  double episode_seconds = 60;

  // A reset ends by itself after this long with the pedal up. By default, and before the first
  // episode, only a key starts the robot.
  std::optional<double> reset_seconds;

  std::optional<std::int64_t> episodes;  // quit after this many that were not discarded
};

// The state machine of a session at a rig, driven by the pedal's readings. It counts ticks and has
// no clock.
//
//   reset ──next, success or failure key, or reset_seconds──▶ episode
//   episode ──success, failure, discard, quit or time-out──▶ reset
//
// In a reset the robot holds still, or follows the operator, and nothing is recorded. A mark is a
// press of any key but takeover. If one has to be ignored, the status line says why.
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

  // What really happened when a step was carried out.
  struct Activity {
    Control control = Control::kNeither;  // who really moved the arm
    bool blending = false;
    std::string problem;  // what failed, if anything did
  };

  // Throws Error for an option out of range.
  Supervision(double control_hz, SupervisionOptions options);

  // Call it once a tick.
  Step Next(const PedalReading& pedal);

  // Call it at most once after each Next. Without it the step counts as carried out.
  void Report(Activity activity);

  // Acts as the quit key does, from the next tick.
  void Quit();

  // Goes back to the reset, because the episode that this step began could not be started.
  void CancelBegin(const std::string& why);

  // Puts a notice on the status line for a few seconds.
  void Say(const std::string& text);

  // Who has control, the version, recent success, the link and any notices. `link` is null with no
  // server. A `headline` takes the place of the first part.
  std::string StatusLine(std::int64_t version, const RobotStatus* link,
                         const std::string& headline = "") const;

 private:
  using Marks = std::vector<KeyRole>;

  struct Notice {
    std::string text;
    std::int64_t ticks = 0;  // that it has left
  };

  void InEpisode(const Marks& marks, Step& step);
  void InReset(const Marks& marks, Step& step);
  void Enter(bool episode);
  void Ignore(KeyRole mark, const char* why);
  std::string Headline(const RobotStatus* link) const;

  double control_hz_;
  SupervisionOptions options_;
  bool in_episode_ = false;
  bool begun_ = false;  // whether there has been an episode
  // The operator may not have noticed a time-out, so their label for it must not start the robot.
  bool label_expected_ = false;
  std::int64_t kept_ = 0;
  std::int64_t ticks_ = 0;  // of this episode or reset
  // The ticks that the policy has driven in this episode. In a reset, the ticks since the pedal was
  // last down.
  std::int64_t up_ticks_ = 0;
  std::int64_t human_ticks_ = 0;
  std::int64_t waited_ticks_ = 0;  // in a row, for a chunk
  std::deque<bool> recent_;        // whether each was an unaided success
  std::string last_end_;
  PedalReading pedal_;
  Marks postponed_;  // to the next tick
  Activity activity_;
  std::string last_problem_;
  std::deque<Notice> notices_;
};

}  // namespace nudge
