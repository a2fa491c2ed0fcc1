// A complete robot integration. The arm is a stand-in: put your driver in its place.
//
//   example-robot ADDRESS TASK BUNDLE
#include "client/robot.h"

#include <chrono>
#include <iostream>
#include <thread>

#include "client/chunk_executor.h"
#include "policy/mlp_runtime.h"

namespace {

struct Arm {
  const nudge::PolicySpec& spec;
  int ticks = 0;

  nudge::Observation Observe() const {
    return {.state = std::vector(spec.state_names.size(), 0.f)};
  }
  bool PedalDown() const { return ticks >= 8 && ticks < 16; }
  std::vector<float> LeaderAction() const { return std::vector(spec.action_names.size(), 0.1f); }
  bool Done() const { return ticks == 20; }

  // Returns the action as it really ran, after any clipping.
  std::vector<float> Send(std::span<const float> action) {
    ++ticks;
    return {action.begin(), action.end()};
  }
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) throw std::invalid_argument("usage: example-robot ADDRESS TASK BUNDLE");
  nudge::Robot robot(argv[1], {.task = argv[2], .policy = argv[3]});
  const nudge::Policy policy = nudge::OrThrow(nudge::LoadMlpPolicy(robot.bundle()));
  nudge::ChunkExecutor executor(robot);
  Arm arm{policy.spec()};

  robot.BeginEpisode();
  const auto start = std::chrono::steady_clock::now();
  while (!arm.Done()) {
    const nudge::Observation observation = arm.Observe();
    const auto control = arm.PedalDown() ? nudge::Control::kHuman : nudge::Control::kPolicy;
    if (const auto request = executor.BeginTick(control)) {
      const std::vector<float> noise = robot.Noise(observation.state);
      executor.Accept(*request, nudge::OrThrow(policy.Decode({&observation, 1}, noise)));
    }
    const auto action = executor.NextAction();
    robot.Step(observation, action ? arm.Send(*action) : arm.Send(arm.LeaderAction()), control);
    std::this_thread::sleep_until(start + nudge::Seconds(arm.ticks / policy.spec().control_hz));
  }
  robot.EndEpisode(nudge::Outcome::kSuccess);
  robot.Close();
  std::cout << "reported " << arm.ticks << " ticks with version " << robot.status().version << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
