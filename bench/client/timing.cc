// The C++ half of `./run bench client`.
//
//   bench-client serve BUNDLE WEIGHTS            a scripted server, until standard input ends
//   bench-client time BUNDLE ADDRESS TICKS JPEG  a line for each tick: noise µs, step µs, version
#include <chrono>
#include <iostream>
#include <sstream>
#include <thread>

#include "actor/actor.h"
#include "client/robot.h"
#include "domain/file.h"
#include "tests/support/client_peer.h"

namespace nudge {
namespace {

using Clock = std::chrono::steady_clock;
using Microseconds = std::chrono::duration<double, std::micro>;

constexpr int kVersions = 16;
constexpr int kUploadsPerVersion = 20;
constexpr int kEpisodeTicks = 50;

void Serve(const std::string& bundle, const std::string& weights) {
  const PolicySpec spec = OrThrow(Bundle::Read(bundle)).spec;
  const TensorFile tensors = OrThrow(TensorFile::Read(weights));
  ScriptedPeer::Script script = {.uploads_per_version = kUploadsPerVersion};
  for (int version = 1; version <= kVersions; ++version) {
    script.actor_files.push_back(Actor::Seal(tensors, "bench", version, spec));
  }
  const ScriptedPeer peer(std::move(script));
  std::cout << peer.address() << '\n' << std::flush;
  std::cin.get();
}

void Time(const std::string& bundle, const std::string& address, int ticks,
          const std::string& picture) {
  Robot robot(address, {.task = "bench", .policy = bundle});
  const PolicySpec& spec = robot.bundle().spec;
  const Frame frame = OrThrow(DecodeJpeg(OrThrow(ReadFile(picture))));
  const Observation observation = {.state = std::vector(spec.state_size(), 0.5f)};
  const std::vector<float> action(spec.action_size());
  StepDetails details;
  for (const std::string& camera : spec.cameras) details.frames.push_back({camera, frame.view()});

  std::ostringstream lines;
  const auto start = Clock::now();
  for (int tick = 0; tick < ticks; ++tick) {
    if (tick % kEpisodeTicks == 0) robot.BeginEpisode();
    std::this_thread::sleep_until(start + Seconds(tick / spec.control_hz));
    details.capture_ns = static_cast<std::int64_t>(tick * 1e9 / spec.control_hz);
    const auto before = Clock::now();
    robot.Noise(observation.state);
    const auto between = Clock::now();
    robot.Step(observation, action, Control::kPolicy, details);
    const auto after = Clock::now();
    lines << Microseconds(between - before).count() << ' ' << Microseconds(after - between).count()
          << ' ' << robot.status().next_version << '\n';
  }
  robot.Close();
  std::cout << lines.str();
}

}  // namespace
}  // namespace nudge

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() == 3 && words[0] == "serve") {
    nudge::Serve(words[1], words[2]);
  } else if (words.size() == 5 && words[0] == "time") {
    nudge::Time(words[1], words[2], std::stoi(words[3]), words[4]);
  } else {
    throw std::invalid_argument("call this through ./run bench client");
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
