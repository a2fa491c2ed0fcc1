#include "sim/episode.h"

#include <chrono>
#include <thread>

#include "client/chunk_executor.h"
#include "sim/hesitant_operator.h"
#include "sim/view.h"

namespace nudge::sim {
namespace {

constexpr std::chrono::nanoseconds kTick =
    std::chrono::nanoseconds(std::chrono::seconds(1)) / kControlHz;

// `robot` may be null.
EpisodeResult Play(Scene& scene, const Policy& policy, const NoiseSource& noise, Robot* robot,
                   const EpisodeSetting& setting) {
  scene.Reset(setting.seed);
  ScriptedOperator supervisor(setting.seed);
  HesitantOperator hesitant(setting.seed);
  float grip = -1;
  ChunkExecutor executor(policy.spec());
  const auto start = std::chrono::steady_clock::now();
  EpisodeResult result;
  while (result.ticks - hesitant.still_ticks() < kMaxTicks && result.outcome == Outcome::kTimeout) {
    const Observation observation = {.state = scene.State()};
    std::optional<std::vector<float>> correction;
    if (setting.supervised) {
      correction = setting.hesitant ? hesitant.Watch(scene, grip) : supervisor.Watch(scene);
    }
    const Control control = correction ? Control::kHuman : Control::kPolicy;
    if (const auto request = executor.BeginTick(control)) {
      executor.Accept(*request,
                      OrThrow(policy.Decode({&observation, 1}, noise(observation.state))));
    }
    const std::vector<float> sent = scene.Step(correction ? *correction : *executor.NextAction());
    if (robot)
      robot->Step(observation, sent, control,
                  {.capture_ns = result.ticks * kTick.count(), .views = Cameras(scene)});
    grip = sent.back();
    ++result.ticks;
    result.human_ticks += control == Control::kHuman;
    if (scene.Failed()) result.outcome = Outcome::kFailure;
    if (scene.Succeeded()) result.outcome = Outcome::kSuccess;
    if (setting.real_time) std::this_thread::sleep_until(start + result.ticks * kTick);
  }
  return result;
}

}  // namespace

EpisodeResult RunEpisode(Scene& scene, const Policy& policy, Robot& robot,
                         const EpisodeSetting& setting) {
  robot.BeginEpisode();
  const EpisodeResult result =
      Play(scene, policy, std::bind_front(&Robot::Noise, &robot), &robot, setting);
  robot.EndEpisode(result.outcome, {.features = scene.State()});
  return result;
}

double SuccessRate(World world, const Policy& policy, const NoiseSource& noise,
                   std::uint64_t first_seed, int count) {
  Scene scene(world);
  int successes = 0;
  for (int i = 0; i < count; ++i) {
    successes += Play(scene, policy, noise, nullptr, {.seed = first_seed + i, .supervised = false})
                     .unaided_success();
  }
  return static_cast<double>(successes) / count;
}

}  // namespace nudge::sim
