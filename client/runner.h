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
  // Plans on a thread of its own, as far ahead as recent replans took. Otherwise Act plans, which
  // suits a fast policy, and a simulator, whose time stands still meanwhile.
  bool background = false;

  // In ticks. In the background it is the least, and otherwise the delay to simulate.
  int delay = 0;

  PrefixOptions prefix;

  // Bounds how long Act blocks when it is not in the background, for a loop that has a pedal to
  // read. The chunk is made on a thread, and there is no action until it has come. It is still
  // asked for only when the last one has run out, and runs from its first row.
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

  // With a pulled actor in a robot's place, and so with no server and no log.
  Runner(Actor actor, std::string instruction, const Policy& policy,
         const RunnerOptions& options = {});

  // Waits for a replan that is under way.
  ~Runner();

  // Call it once a tick, with who should be in control, and then Robot::Step with the same
  // observation. Gives the policy's action, valid until the next call, or none during a takeover
  // and while a chunk is late. A takeover or a new episode drops all that was planned.
  //
  // In the background it never blocks. A replan that failed is thrown here, once; the robot should
  // then hold still, and the next call starts afresh.
  std::optional<std::span<const float>> Act(const Observation& observation, Control control);

  // The same, where an observation is costly to make: `observe` is called only for a replan. A
  // pulled actor has no robot to keep a policy's history, so it is then called on every tick.
  std::optional<std::span<const float>> Act(const std::function<Observation()>& observe,
                                            Control control);

  // Forgets all that was planned and seen. With a pulled actor, call it when an episode starts.
  void Drop();

  RunnerStatus status() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace nudge
