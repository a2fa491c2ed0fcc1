#include <CLI/CLI.hpp>
#include <cstdlib>
#include <iostream>
#include <random>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "client/operator.h"
#include "nlohmann/json.hpp"
#include "policy/mlp_runtime.h"
#include "sim/demo.h"
#include "sim/episode.h"
#include "sim/play.h"
#include "sim/recording.h"
#include "sim/server_process.h"

namespace nudge::sim {
namespace {

// The path, quoted for a shell if necessary.
std::string Quoted(const std::filesystem::path& path) {
  std::string text = std::filesystem::proximate(path).string();
  if (text.find_first_of(" \t\n'\"\\$`*?;&|<>()[]{}#~!") == std::string::npos) return text;
  return "'" + absl::StrReplaceAll(text, {{"'", "'\\''"}}) + "'";
}

void Demo(const DemoOptions& options, bool json) {
  const DemoResult result = RunDemo(options, json ? std::cerr : std::cout);
  if (json) {
    std::cout << nlohmann::json{{"base", result.base},
                                {"zero_noise", result.zero_noise},
                                {"sft", result.sft},
                                {"final", result.final},
                                {"human_ticks", result.human_ticks},
                                {"sft_human_ticks", result.sft_human_ticks},
                                {"episodes", result.episodes},
                                {"seed", options.seed},
                                {"actor", std::filesystem::absolute(result.actor).string()}}
              << '\n';
    return;
  }
  absl::PrintF("\n%d fresh episodes, no operator   success   takeover ticks\n",
               kEvaluationEpisodes);
  const auto row = [](const char* name, double success, std::int64_t ticks) {
    absl::PrintF("  %-31s %5.0f%% %16d\n", name, 100 * success, ticks);
  };
  row("frozen policy", result.base, 0);
  row("zero noise", result.zero_noise, 0);
  row("after SFT", result.sft, result.sft_human_ticks);
  row("after Q-learning", result.final, result.human_ticks);
  absl::PrintF(
      "\nThe actor is in %1$s. To carry on from here, in three terminals:\n"
      "  %5$snudge-server --data %2$s --policy %3$s    # prints its console's address\n"
      "  %5$snudge-sim robot --task %4$s\n"
      "  %5$snudge actor list %4$s\n",
      Quoted(result.actor), Quoted(result.data), Quoted(options.policy), kDemoTask,
      std::getenv("NUDGE_CACHE") ? "./run " : "");  // which ./run sets
}

struct RobotArguments {
  std::string address = kDefaultAddress;
  RobotOptions options = {.task = kDemoTask};
  int episodes = 20;
  bool unsupervised = false;
  bool hesitant = false;
  bool fast = false;
  bool as_trained = false;
};

void RunRobot(const RobotArguments& arguments) {
  Robot robot(arguments.address, arguments.options);
  const Policy policy = OrThrow(LoadMlpPolicy(robot.bundle()));
  Scene scene(arguments.as_trained ? World::kAsTrained : World::kChanged);
  std::mt19937_64 layouts(arguments.options.seed.value_or(std::random_device()()));
  for (int episode = 1; episode <= arguments.episodes; ++episode) {
    const EpisodeResult result =
        RunEpisode(scene, policy, robot,
                   {layouts(), !arguments.unsupervised, !arguments.fast, arguments.hesitant});
    std::cout << absl::StrFormat(
                     "episode %d: %s with version %d after %d ticks, %d of them in takeovers\n",
                     episode, OutcomeName(result.outcome), robot.status().version, result.ticks,
                     result.human_ticks)
              << std::flush;
  }
  robot.Close();
}

struct PlayArguments {
  std::string address;
  std::filesystem::path data = "nudge-demo/play";
  RobotOptions robot = {.task = kDemoTask};
  PlayOptions options = {.seed = std::random_device()()};
};

void RunPlay(PlayArguments arguments) {
  std::optional<ServerProcess> server;
  if (arguments.address.empty()) {
    std::filesystem::create_directories(arguments.data);
    server.emplace(std::vector<std::string>{"--data", arguments.data / "data", "--policy",
                                            arguments.robot.policy, "--listen", "127.0.0.1:0"},
                   arguments.data / "server.log");
    arguments.address = server->address();
    arguments.options.console = server->console();
    const Operator admin(arguments.address);
    if (std::ranges::count(admin.ListSessions(), arguments.robot.task, &SessionStatus::task) == 0) {
      admin.StartSession(
          {arguments.robot.task, OrThrow(Bundle::Read(arguments.robot.policy)).spec.name});
    }
  }
  Robot robot(arguments.address, arguments.robot);
  Terminal terminal;
  PlayAtTerminal(robot, terminal, std::cout, arguments.options);
  terminal.Restore();
  robot.Close();
}

int Main(int argc, char** argv) {
  CLI::App app("A simulated gripper whose camera was bumped, and a scripted operator.",
               "nudge-sim");
  app.set_version_flag("--version", NUDGE_VERSION);
  app.require_subcommand(1);
  const std::filesystem::path policy = ProgramFolder() / "../share/nudge/pick-and-place";

  DemoOptions demo = {.policy = policy, .output = "nudge-demo"};
  bool json = false;
  CLI::App* command = app.add_subcommand("demo", "Run a server and two robots, and measure them");
  command->add_option("--seed", demo.seed, "Seeds the layouts, the scripted operator and the noise")
      ->capture_default_str();
  command->add_option("--output", demo.output, "Each run gets a folder here")
      ->capture_default_str();
  command->add_flag("--json", json, "Print the result as JSON, and progress to standard error");
  command->callback([&] { Demo(demo, json); });

  RobotArguments robot;
  robot.options.policy = policy;
  command = app.add_subcommand("robot", "Run a simulated robot against a running server");
  command->add_option("--server", robot.address, "The server's address")
      ->envname("NUDGE_SERVER")
      ->capture_default_str();
  command->add_option("--task", robot.options.task, "The task's name")->capture_default_str();
  command->add_option("--policy", robot.options.policy, "Another bundle for this scene");
  command->add_option("--name", robot.options.name, "The robot's name; the host's name by default");
  command->add_option("--seed", robot.options.seed,
                      "Seeds the layouts and the noise; random by default");
  command->add_option("--episodes", robot.episodes, "How many to run")->capture_default_str();
  command->add_flag("--unsupervised", robot.unsupervised, "Run without the scripted operator");
  command->add_flag("--hesitant", robot.hesitant,
                    "The scripted operator pauses, taps the pedal and rests on it");
  command->add_flag("--fast", robot.fast, "Run as fast as possible, not in real time");
  command->add_flag("--as-trained", robot.as_trained, "Leave the camera where it was in training");
  command->callback([&] { RunRobot(robot); });

  PlayArguments play;
  play.robot.policy = policy;
  command = app.add_subcommand("play", "Take over from the keyboard, and watch it learn");
  command->add_option("--server", play.address,
                      "The server's address; by default a new server is started");
  command->add_option("--data", play.data, "The folder for the server that it starts")
      ->capture_default_str();
  command->add_option("--task", play.robot.task, "The task's name")->capture_default_str();
  command
      ->add_option("--speed", play.options.speed, "The policy's speed, as a fraction of real time")
      ->check(CLI::Range(0.05, 1000.0))
      ->capture_default_str();
  command->add_option("--seed", play.options.seed, "Seeds the layouts; random by default");
  command->add_option("--episodes", play.options.episodes,
                      "How many to run; by default until you quit");
  command->callback([&] { RunPlay(play); });

  int count = 4000;
  std::filesystem::path output;
  command = app.add_subcommand("record", "Write the demonstrations that the policy is trained on");
  command->add_option("--episodes", count, "How many to record")
      ->check(CLI::Range(1, 1'000'000))
      ->capture_default_str();
  command->add_option("--output", output, "An episodes file")->required();
  command->callback([&] { OrThrow(RecordDemonstrations(count).Write(output)); });

  CLI11_PARSE(app, argc, argv);
  return 0;
}

}  // namespace
}  // namespace nudge::sim

int main(int argc, char** argv) try {
  return nudge::sim::Main(argc, argv);
} catch (const std::exception& error) {
  std::cerr << "nudge-sim: " << error.what() << '\n';
  return 1;
}
