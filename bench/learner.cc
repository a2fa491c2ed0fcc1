// The C++ side of `./run bench learner`: times the learner's own rounds on the data of a file.
//
//   bench-learner FILE WIDTH BATCH UPDATES OUTPUT
#include "actor/learning/learner.h"

#include <ctime>
#include <iostream>

#include "actor/actor.h"
#include "domain/file.h"

namespace nudge {
namespace {

template <typename Work>
double CpuSeconds(Work work) {
  const std::clock_t start = std::clock();
  work().value();
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

void Run(const std::vector<std::string>& arguments) {
  const TensorFile file = TensorFile::Read(arguments.at(1)).value();
  const auto features = file.Floats("features", {kAnySize, kAnySize}).value();
  const auto noise = file.Floats("noise", {features.shape[0], kAnySize}).value();
  const PolicySpec policy = {.action_names = {"a"},
                             .control_hz = 10,
                             .horizon = static_cast<int>(noise.shape[1]),
                             .execute = 1,
                             .noise_width = 1,
                             .feature_size = static_cast<int>(features.shape[1])};
  const int updates = std::stoi(arguments.at(4));
  const LearnerOptions options = {.width = std::stoi(arguments.at(2)),
                                  .batch = std::stoi(arguments.at(3)),
                                  .min_updates = updates,
                                  .max_updates = updates};
  Experience experience(policy, options);
  Episode episode = {.end = {.length = features.shape[0], .outcome = Outcome::kSuccess}};
  for (std::int64_t row = 0; row < features.shape[0]; ++row) {
    episode.ticks.push_back({.index = row, .control = Control::kHuman});
    episode.targets.push_back({.tick = row,
                               .rows = policy.horizon,
                               .features = {features.Row(row).begin(), features.Row(row).end()},
                               .noise = {noise.Row(row).begin(), noise.Row(row).end()}});
    experience.AddCorrection(episode.targets.back());
  }
  experience.AddEpisode(episode);

  UseOneTorchThread();
  Learner::Create(policy, {.min_updates = 2, .max_updates = 2})
      .value()
      ->Imitate(experience)
      .value();
  const auto learner = Learner::Create(policy, options).value();
  const double sft = CpuSeconds([&] { return learner->Imitate(experience); });
  const std::string actor = Actor::Seal(learner->ActorTensors(), "bench", 1, policy);
  if (const absl::Status status = WriteFile(arguments.at(5), actor); !status.ok()) {
    throw std::runtime_error(status.ToString());
  }
  std::cout << sft << ' ' << CpuSeconds([&] { return learner->Reinforce(experience); }) << '\n';
}

}  // namespace
}  // namespace nudge

int main(int argc, char** argv) try {
  nudge::Run({argv, argv + argc});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
