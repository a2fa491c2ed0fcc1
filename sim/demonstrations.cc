#include "sim/demonstrations.h"

#include <array>
#include <cmath>
#include <cstddef>
#include <random>

#include "sim/expert.h"
#include "sim/scene.h"

namespace nudge::sim {
namespace {

constexpr double kSlowest = 0.5, kFastest = 0.9;
constexpr double kLowestClearance = 0.05, kHighestClearance = 0.08;

// A drift that lasts a few ticks and a tremor that does not, as standard deviations of an action.
constexpr double kDrift = 0.18;
constexpr double kDriftCorrelation = 0.8;
constexpr double kTremor = 0.15;

constexpr double kStumbleChance = 0.7;
constexpr int kLatestStumble = 18, kLongestStumble = 6;  // In ticks.

// Starts the task and then holds one random action. This goes unrecorded, so the policy learns to
// recover from places that the expert never visits, but not to go there.
void Stumble(Scene& scene, std::mt19937_64& random) {
  const int start = std::uniform_int_distribution(0, kLatestStumble)(random);
  for (int tick = 0; tick < start && !scene.Succeeded(); ++tick) {
    scene.Step(ExpertAction(scene.Truth()));
  }
  std::array<float, kActionNames.size()> action{};
  for (float& value : action) value = std::uniform_real_distribution(-1.0F, 1.0F)(random);
  const int length = std::uniform_int_distribution(1, kLongestStumble)(random);
  for (int tick = 0; tick < length; ++tick) scene.Step(action);
}

}  // namespace

Demonstration Demonstrate(std::uint64_t seed) {
  Scene scene(World::kAsTrained);
  scene.Reset(seed);
  std::mt19937_64 random(~seed);  // Not the stream that laid the scene out.
  if (std::bernoulli_distribution(kStumbleChance)(random)) Stumble(scene, random);
  // A demonstration is never empty.
  if (scene.Succeeded() || scene.Failed()) scene.Reset(seed);

  const ExpertStyle style = {
      .speed = std::uniform_real_distribution(kSlowest, kFastest)(random),
      .clearance = std::uniform_real_distribution(kLowestClearance, kHighestClearance)(random),
  };
  std::normal_distribution<double> normal;
  std::array<double, kActionNames.size()> drift{};
  for (double& value : drift) value = normal(random);
  const double renewal = std::sqrt(1 - kDriftCorrelation * kDriftCorrelation);

  Demonstration demonstration;
  for (int tick = 0; tick < kMaxTicks && !scene.Succeeded() && !scene.Failed(); ++tick) {
    std::vector<float> action = ExpertAction(scene.Truth(), style);
    for (std::size_t i = 0; i < action.size(); ++i) {
      drift[i] = kDriftCorrelation * drift[i] + renewal * normal(random);
      action[i] += static_cast<float>(kDrift * drift[i] + kTremor * normal(random));
    }
    demonstration.states.push_back(scene.State());
    demonstration.actions.push_back(scene.Step(action));
  }
  demonstration.success = scene.Succeeded();
  return demonstration;
}

}  // namespace nudge::sim
