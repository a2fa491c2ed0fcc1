// The C++ side of `./run bench learner`: times one whole round on the episodes of a file, from
// the corrections in memory to a sealed actor file.
//
//   bench-learner FILE OUTPUT
//
// FILE has `features` [episodes, rows, size] and `noise` [episodes, rows, horizon, actions]. Each
// episode has `own` chunks of the robot's and then a correction for each other row.
#include <ctime>
#include <iostream>

#include "actor/actor.h"
#include "actor/learning/learner.h"
#include "domain/file.h"

namespace nudge {
namespace {

void AddEpisode(std::span<const float> features, std::span<const float> noise, std::int64_t own,
                Experience& experience) {
  const PolicySpec& policy = experience.policy();
  Episode episode;
  for (std::int64_t row = 0; row * policy.feature_size < std::ssize(features); ++row) {
    const auto seen = features.subspan(row * policy.feature_size, policy.feature_size);
    const auto wanted = noise.subspan(row * policy.noise_size(), policy.noise_size());
    const NoiseTarget target = {.tick = std::ssize(episode.ticks),
                                .rows = 1,
                                .features = {seen.begin(), seen.end()},
                                .noise = {wanted.begin(), wanted.end()},
                                .id = experience.corrections().added + 1,
                                .episode = experience.episodes() + 1};
    Tick& tick = episode.ticks.emplace_back(Tick{
        .index = target.tick, .action = {wanted.begin(), wanted.begin() + policy.noise_width}});
    if (row < own) {
      tick.replan = {tick.index, target.features, target.noise, target.noise};
    } else {
      tick.control = Control::kHuman;
      experience.AddCorrection(episode.targets.emplace_back(target));
    }
  }
  episode.end = {.length = std::ssize(episode.ticks), .outcome = Outcome::kSuccess};
  experience.AddEpisode(episode);
}

void Run(const std::vector<std::string>& arguments) {
  UseOneTorchThread();
  const TensorFile file = TensorFile::Read(arguments.at(1)).value();
  const auto features = file.Floats("features", Shape(3, kAnySize)).value();
  const auto noise = file.Floats("noise", Shape(4, kAnySize)).value();
  const PolicySpec policy = {.action_names = std::vector<std::string>(noise.shape[3]),
                             .control_hz = 10,
                             .horizon = static_cast<int>(noise.shape[2]),
                             .execute = 1,
                             .noise_width = static_cast<int>(noise.shape[3]),
                             .feature_size = static_cast<int>(features.shape[2])};
  Experience experience(policy, {});
  for (std::int64_t i = 0; i < features.shape[0]; ++i) {
    AddEpisode(features.Row(i), noise.Row(i), std::stoll(file.metadata.at("own")), experience);
  }
  std::string actor;
  std::clock_t start = 0;
  for (int round = 0; round < 2; ++round) {  // the first loads LibTorch's kernels
    start = std::clock();
    const Coverage all = {experience.corrections().added, experience.replay().added};
    actor = Actor::Seal(Learn(experience, all, {}).value().tensors, "timed", 1, policy);
  }
  std::cout << static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC << '\n';
  if (const absl::Status status = WriteFile(arguments.at(2), actor); !status.ok()) {
    throw std::runtime_error(status.ToString());
  }
}

}  // namespace
}  // namespace nudge

int main(int argc, char** argv) try {
  nudge::Run({argv, argv + argc});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
