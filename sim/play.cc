#include "sim/play.h"

#include <algorithm>
#include <random>
#include <thread>
#include <utility>

#include "client/chunk_executor.h"
#include "client/rig/supervision.h"
#include "policy/mlp_runtime.h"
#include "sim/view.h"

namespace nudge::sim {
namespace {

using Action = std::vector<float>;

constexpr float kMovePerKey = 0.45f;  // about a centimetre
constexpr float kGrip = 0.7f;         // as firm as in the policy's demonstrations
constexpr int kTicksToGrip = 3;
constexpr double kResetSeconds = 1;
constexpr std::int64_t kTickNs = 1'000'000'000 / kControlHz;

constexpr const char* kKeys =
    "space take over/hand back  arrows move  w/s up/down  g grip  d discard  q quit";

// The ticks that these keys ask for, given the grip that was last sent.
std::vector<Action> ActionsOf(const std::string& keys, float grip) {
  std::vector<Action> actions;
  grip = std::copysign(kGrip, grip);
  for (const char key : keys) {
    const auto axis = [&](char less, char more) {
      return kMovePerKey * static_cast<float>((key == more) - (key == less));
    };
    const Action move = {axis(Terminal::kLeft, Terminal::kRight),
                         axis(Terminal::kDown, Terminal::kUp), axis('s', 'w'), grip};
    if (key == 'g') actions.insert(actions.end(), kTicksToGrip, {0, 0, 0, grip = -grip});
    if (move[0] != 0 || move[1] != 0 || move[2] != 0) actions.push_back(move);
  }
  return actions;
}

// The scene, and the episode that is being reported.
class Game {
 public:
  Game(Robot& robot, std::uint64_t seed)
      : robot_(robot),
        policy_(OrThrow(LoadMlpPolicy(robot.bundle()))),
        executor_(robot),
        layouts_(seed) {
    scene_.Reset(layouts_());
  }

  void Begin() {
    if (std::exchange(ticks_, 0) > 0) scene_.Reset(layouts_());
    grip_ = -kGrip;
    helped_ = false;
    robot_.BeginEpisode();
  }

  void RunPolicy() {
    if (const auto request = executor_.BeginTick(Control::kPolicy)) {
      const Observation seen = {.state = scene_.State()};
      executor_.Accept(*request, OrThrow(policy_.Decode({&seen, 1}, robot_.Noise(seen.state))));
    }
    Run(*executor_.NextAction(), Control::kPolicy);
  }

  void RunKeys(const std::string& keys) {
    executor_.BeginTick(Control::kHuman);
    std::vector<Action> actions = ActionsOf(keys, grip_);
    // A takeover counts even if it moves nothing, so the server must receive at least one tick of
    // it.
    if (!std::exchange(helped_, true) && actions.empty()) actions.push_back({0, 0, 0, grip_});
    for (const Action& action : actions) Run(action, Control::kHuman);
  }

  const Scene& scene() const { return scene_; }

 private:
  void Run(std::span<const float> action, Control control) {
    const Observation seen = {.state = scene_.State()};
    const Action sent = scene_.Step(action);
    robot_.Step(seen, sent, control, {.capture_ns = ticks_++ * kTickNs, .views = Cameras(scene_)});
    grip_ = sent.back();
  }

  Robot& robot_;
  const Policy policy_;
  ChunkExecutor executor_;
  Scene scene_{World::kChanged};
  std::mt19937_64 layouts_;
  std::int64_t ticks_ = 0;
  float grip_ = 0;
  bool helped_ = false;
};

}  // namespace

void PlayAtTerminal(Robot& robot, Terminal& terminal, std::ostream& screen,
                    const PlayOptions& options) {
  Game game(robot, options.seed);
  Supervision supervision(kControlHz, {.episode_seconds = 1.0 * kMaxTicks / kControlHz,
                                       .reset_seconds = kResetSeconds,
                                       .episodes = options.episodes});
  screen << "\x1b[2J";
  for (Supervision::Step step; !step.quit;) {
    // The scene decides success and failure, which leaves the key s free to move the hand.
    PedalReading keys = terminal.Read();
    std::erase(keys.marks, KeyRole::kSuccess);
    std::erase(keys.marks, KeyRole::kFailure);
    if (step.in_episode && game.scene().Succeeded()) keys.marks.push_back(KeyRole::kSuccess);
    if (step.in_episode && game.scene().Failed()) keys.marks.push_back(KeyRole::kFailure);
    keys.marked_first |= game.scene().Succeeded() || game.scene().Failed();
    if (keys.control == Control::kNeither) keys.marks.push_back(KeyRole::kQuit);

    step = supervision.Next(keys);
    if (step.end) {
      robot.EndEpisode(*step.end, {.features = game.scene().State(), .discard = step.discard});
    }
    if (!step.in_episode) terminal.HandBack();
    if (step.begin) game.Begin();
    if (step.in_episode) {
      step.control == Control::kHuman ? game.RunKeys(terminal.typed()) : game.RunPolicy();
    }

    const RobotStatus link = robot.status();
    screen << "\x1b[H" << Draw(game.scene().Truth()) << kKeys << "\x1b[K\n"
           << supervision.StatusLine(step.in_episode ? link.version : link.next_version, &link)
           << "\x1b[J\n"
           << (options.console.empty() ? "" : "console at " + options.console + "\x1b[K\r")
           << std::flush;
    const double speed = step.control == Control::kPolicy ? options.speed : 2;
    std::this_thread::sleep_for(Seconds(1.0 / kControlHz / speed));
  }
  screen << "\x1b[K" << std::flush;
}

}  // namespace nudge::sim
