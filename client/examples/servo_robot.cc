// A robot with a 1 kHz servo loop. The policy and nudge run on another thread, at the policy's
// rate, and the two share nothing but a pair of handoffs. The arm is a stand-in.
//
//   example-servo-robot ADDRESS TASK BUNDLE
#include <algorithm>
#include <chrono>
#include <cmath>
#include <iostream>
#include <thread>

#include "client/chunk_executor.h"
#include "client/handoff.h"
#include "client/robot.h"
#include "policy/mlp_runtime.h"

namespace {

using Clock = std::chrono::steady_clock;
using Row = std::vector<float>;

constexpr int kServoHz = 1000;
constexpr int kTicks = 16;

// Put your driver in its place. Here the joints follow their setpoints at once.
struct Arm {
  void Command(const Row& setpoint) { std::ranges::copy(setpoint, joints.begin()); }
  void Read(Row& state) const {
    for (std::size_t i = 0; i < state.size(); ++i) state[i] = i < joints.size() ? joints[i] : 0;
  }

  Row joints;
};

// The real-time side: no lock, allocation or call into nudge's client once it runs.
class Servo {
 public:
  explicit Servo(const nudge::Bundle& bundle)
      : rows(Row(bundle.spec.action_size())),
        states(Row(bundle.spec.state_size())),
        kinds_(bundle.action_kinds),
        steps_per_row_(
            std::max(1, static_cast<int>(std::lround(kServoHz / bundle.spec.control_hz)))),
        arm_{Row(kinds_.size())},
        setpoint_(arm_.joints),
        target_(arm_.joints) {
    if (kinds_.empty()) throw std::invalid_argument("the bundle must give its action_kinds");
    Sense();
  }

  void Run(const std::stop_token& stop) {
    for (auto next = Clock::now(); !stop.stop_requested(); ++steps) {
      if (rows.Update()) Aim(rows.latest());
      Move();
      Sense();
      std::this_thread::sleep_until(next += std::chrono::microseconds(1'000'000 / kServoHz));
    }
  }

  nudge::Handoff<Row> rows;
  nudge::Handoff<Row> states;
  int steps = 0;  // read these two after the loop has ended
  int rows_taken = 0;

 private:
  void Aim(const Row& row) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      target_[i] = row[i] + (kinds_[i] == nudge::ActionKind::kDelta ? target_[i] : 0);
    }
    steps_left_ = steps_per_row_;
    ++rows_taken;
  }

  // Reaches the target in one tick's time. If the next row is late, the arm holds there.
  void Move() {
    if (steps_left_ > 0) {
      for (std::size_t i = 0; i < target_.size(); ++i) {
        setpoint_[i] += (target_[i] - setpoint_[i]) / static_cast<float>(steps_left_);
      }
      --steps_left_;
    }
    arm_.Command(setpoint_);
  }

  void Sense() {
    arm_.Read(states.draft());
    states.Publish();
  }

  std::vector<nudge::ActionKind> kinds_;
  int steps_per_row_;
  int steps_left_ = 0;
  Arm arm_;
  Row setpoint_;
  Row target_;
};

// Clipping comes before the handoff, so that what is reported is what the servo was given.
Row Clipped(std::span<const float> action, const nudge::Bundle& bundle) {
  Row row(action.begin(), action.end());
  for (std::size_t i = 0; i < bundle.action_low.size(); ++i) {
    row[i] = std::clamp(row[i], bundle.action_low[i], bundle.action_high[i]);
  }
  return row;
}

void RunEpisode(nudge::Robot& robot, const nudge::Policy& policy, Servo& servo) {
  nudge::ChunkExecutor executor(robot);
  const Row leader(policy.spec().action_size(), 0.1f);  // stands in for a leader arm and its pedal
  robot.BeginEpisode();
  const auto start = Clock::now();
  for (int tick = 0; tick < kTicks; ++tick) {
    servo.states.Update();
    const nudge::Observation observation = {.state = servo.states.latest()};
    const auto control = tick >= 6 && tick < 12 ? nudge::Control::kHuman : nudge::Control::kPolicy;
    if (const auto request = executor.BeginTick(control)) {
      const std::vector<float> noise = robot.Noise(observation.state);
      executor.Accept(*request, nudge::OrThrow(policy.Decode({&observation, 1}, noise)));
    }
    const Row sent = Clipped(executor.NextAction().value_or(leader), robot.bundle());
    std::ranges::copy(sent, servo.rows.draft().begin());
    servo.rows.Publish();
    robot.Step(observation, sent, control);
    std::this_thread::sleep_until(start + nudge::Seconds((tick + 1) / policy.spec().control_hz));
  }
  robot.EndEpisode(nudge::Outcome::kSuccess);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) throw std::invalid_argument("usage: example-servo-robot ADDRESS TASK BUNDLE");
  nudge::Robot robot(argv[1], {.task = argv[2], .policy = argv[3]});
  const nudge::Policy policy = nudge::OrThrow(nudge::LoadMlpPolicy(robot.bundle()));
  Servo servo(robot.bundle());
  {
    // On hardware, give this thread a real-time priority and lock the process's memory.
    const std::jthread loop([&](const std::stop_token& stop) { servo.Run(stop); });
    RunEpisode(robot, policy, servo);
  }
  robot.Close();
  std::cout << "the servo took " << servo.rows_taken << " rows in " << servo.steps << " steps\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
