#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "actor/actor.h"
#include "client/chunk_executor.h"
#include "client/robot.h"
#include "policy/policy.h"

namespace nudge {

struct RunnerOptions {
  // Plans on a background thread, and starts each replan as far ahead as recent ones took.
  // Otherwise Act does the planning, which suits a fast policy, or a simulator whose time stops
  // meanwhile.
  bool background = false;

  // The inference delay in ticks. With `background` it is the minimum delay, and otherwise it is a
  // delay to simulate.
  int delay = 0;

  PrefixOptions prefix;

  // Limits how long Act blocks when `background` is off, for a loop that must keep reading a pedal.
  // The chunk is computed on another thread, and Act returns no action until it is ready. A chunk
  // is still requested only when the previous one has run out, and runs from its first row.
  std::optional<Seconds> max_wait;
};

struct RunnerStatus {
  int delay = 0;                // in ticks, for the next replan
  std::int64_t chunks = 0;      // that came in time to be used
  std::int64_t fallbacks = 0;   // of those, the ones whose prefix could not be inverted
  std::int64_t held_ticks = 0;  // spent waiting for a chunk
};

// Runs a policy on a robot. It draws from the robot's actor, makes each chunk begin with the
// actions already committed (inversion/prefix.h), and has the robot log how each was chosen:
//
//   const auto action = runner.Act(observation, control);
//   if (action) robot.Step(observation, Send(*action), Control::kPolicy);
//   else if (control == Control::kPolicy) robot.Step(observation, Hold(), Control::kNeither);
//
// The robot and the policy must outlive it. Call it from the robot's thread.
class Runner {
 public:
  // Throws Error if the robot has another policy, or an option is out of range.
  Runner(Robot& robot, const Policy& policy, const RunnerOptions& options = {});

  // Runs a downloaded actor without a Robot, so there is no server and nothing is recorded.
  Runner(Actor actor, std::string instruction, const Policy& policy,
         const RunnerOptions& options = {});

  // Waits for a replan that is under way.
  ~Runner();

  // Call it once a tick, with who should be in control, and then Robot::Step with the same
  // observation. Gives the policy's action, valid until the next call, or none during a takeover
  // and while a chunk is late. A takeover or a new episode drops all that was planned.
  //
  // With `background` it never blocks. If a replan failed, its error is thrown here, once. The
  // robot should then hold still, and the next call starts a new replan.
  std::optional<std::span<const float>> Act(const Observation& observation, Control control);

  // The same, for observations that are expensive to make: `observe` is called only for a replan.
  // The exception is a pulled actor whose policy has a `history`, when it is called on every tick.
  std::optional<std::span<const float>> Act(const std::function<Observation()>& observe,
                                            Control control);

  // Drops the planned actions and the history. With a pulled actor, call it when an episode starts.
  void Drop();

  RunnerStatus status() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace nudge
