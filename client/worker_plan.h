#pragma once

#include "client/robot.h"
#include "policy/policy.h"

namespace nudge {

// A robot's whole replan: encodes the observation once under the task's instruction, draws noise
// for its features as Robot::Noise does, and decodes the chunk. Report the same observation with
// this tick's Step. If it has no history, it gets that of the robot's last ticks.
//
// With a worker's policy (policy/worker_runtime.h) it blocks on the worker, ahead of any inversion
// there, but never on the server. Throws Error, with kUnavailable if no worker can be reached.
inline Plan PlanFor(Robot& robot, const Policy& policy, Observation observation) {
  OrThrow(policy.CheckSame(robot.bundle().spec));
  if (observation.history.empty()) observation.history = robot.RecentObservations();
  return OrThrow(policy.MakePlan(observation, robot.status().instruction,
                                 [&](std::span<const float> seen) { return robot.Noise(seen); }));
}

}  // namespace nudge
