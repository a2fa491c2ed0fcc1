#include "sim/demo.h"

#include <array>
#include <future>
#include <random>

#include "absl/strings/str_format.h"
#include "actor/actor.h"
#include "client/operator.h"
#include "policy/mlp_runtime.h"
#include "sim/episode.h"
#include "sim/server_process.h"

namespace nudge::sim {
namespace {

constexpr int kRobots = 2;
constexpr int kSftEpisodes = 30;
constexpr int kQEpisodes = 120;
constexpr int kEpisodesPerLine = 10;

// Each seed has its own block of layouts. Training uses the first half, and evaluation the second.
constexpr int kLayoutBits = 20;

std::filesystem::path NewRunFolder(const std::filesystem::path& parent) {
  for (int number = 1;; ++number) {
    std::filesystem::path folder = parent / absl::StrFormat("run-%d", number);
    if (std::filesystem::create_directories(folder)) return folder;
  }
}

class Demo {
 public:
  Demo(const DemoOptions& options, std::ostream& progress)
      : options_(options),
        progress_(progress),
        policy_(OrThrow(LoadMlpPolicy(OrThrow(Bundle::Read(options.policy))))),
        folder_(NewRunFolder(options.output)),
        server_({"--data", folder_ / "data", "--policy", options.policy, "--listen", "127.0.0.1:0"},
                folder_ / "server.log"),
        operator_(server_.address()),
        first_layout_(std::uint64_t{options.seed} << kLayoutBits) {}

  DemoResult Run() {
    DemoResult result = {.data = folder_ / "data", .actor = folder_ / "actor.safetensors"};
    progress_ << "A gripper must put a cube on a pad, but its camera was bumped after training.\n"
              << "Two robots work under a scripted operator; the server is at " << server_.address()
              << ".\nWatch in the console, at " << server_.console()
              << "\nClick an episode there to replay it.\n\nLearning from corrections (SFT)\n";
    operator_.StartSession({kDemoTask, policy_.spec().name, {}, Schedule::kCorrections});
    for (int i = 0; i < kRobots; ++i) {
      robots_.emplace_back(server_.address(), RobotOptions{.task = kDemoTask,
                                                           .policy = options_.policy,
                                                           .name = absl::StrFormat("sim-%d", i + 1),
                                                           .seed = first_layout_ + i,
                                                           .spool = folder_ / "spool"});
      scenes_.emplace_back(World::kChanged);
    }
    result.base = Evaluate(0);
    result.zero_noise =
        Evaluate([&](auto) { return std::vector(policy_.spec().noise_size(), 0.f); });

    SessionStatus status = Supervise(kSftEpisodes);
    result.sft = Evaluate(status.latest_version);
    result.sft_human_ticks = status.human_ticks;

    progress_ << "\nLearning from reward as well (Q-learning)\n";
    operator_.StopSession(kDemoTask);
    operator_.StartSession({.task = kDemoTask, .schedule = Schedule::kBoth});
    status = Supervise(kQEpisodes);
    result.final = Evaluate(status.latest_version);
    result.human_ticks = status.human_ticks;
    result.episodes = status.episodes;
    operator_.Pull(kDemoTask, status.latest_version, result.actor);
    return result;
  }

 private:
  // A simulated episode takes milliseconds, so after each the robots wait for the learner, which
  // on a real rig would have worked during the reset.
  SessionStatus Supervise(int episodes) {
    SessionStatus status;
    std::string marks;
    for (int done = 0; done < episodes; done += kRobots) {
      std::array<std::future<EpisodeResult>, kRobots> running;
      for (int i = 0; i < kRobots; ++i) {
        running[i] = std::async(std::launch::async, [this, i, layout = first_layout_ + layouts_++] {
          robots_[i].Sync();
          const EpisodeResult result =
              RunEpisode(scenes_[i], policy_, robots_[i], {.seed = layout});
          robots_[i].Sync();
          return result;
        });
      }
      for (auto& episode : running) marks += episode.get().unaided_success() ? '#' : '.';
      status = operator_.Wait(kDemoTask);
      if (std::ssize(marks) == kEpisodesPerLine) {
        progress_ << absl::StrFormat(
                         "  episode %3d   unaided %s   takeover ticks %4d   version %d\n",
                         status.episodes, std::exchange(marks, {}), status.human_ticks,
                         status.latest_version)
                  << std::flush;
      }
    }
    return status;
  }

  double Evaluate(const NoiseSource& noise) const {
    return SuccessRate(World::kChanged, policy_, noise, first_layout_ + (1 << (kLayoutBits - 1)),
                       kEvaluationEpisodes);
  }

  double Evaluate(std::int64_t version) const {
    const Actor actor = OrThrow(Actor::Parse(operator_.Pull(kDemoTask, version).file));
    std::mt19937_64 random(options_.seed);
    return Evaluate(
        [&](std::span<const float> state) { return OrThrow(actor.Draw(state, random)); });
  }

  const DemoOptions& options_;
  std::ostream& progress_;
  const Policy policy_;
  const std::filesystem::path folder_;
  ServerProcess server_;
  const Operator operator_;
  const std::uint64_t first_layout_;
  int layouts_ = 0;
  std::vector<Robot> robots_;
  std::vector<Scene> scenes_;
};

}  // namespace

DemoResult RunDemo(const DemoOptions& options, std::ostream& progress) {
  return Demo(options, progress).Run();
}

}  // namespace nudge::sim
