#include "sim/scripted_operator.h"

#include <cmath>

#include "sim/expert.h"

namespace nudge::sim {
namespace {

constexpr int kFastestReaction = 2, kSlowestReaction = 3;  // In ticks.
// The operator carries the cube this long before handing back, which also teaches the actor not to
// let go.
constexpr int kTicksToBeSure = 4;
constexpr float kJitter = 0.03F;

// The hand should stay inside a cone over the cube: this wide at the cube, and opening upwards.
constexpr double kConeRadius = 0.026;
constexpr double kConeSlope = 0.35;
constexpr double kConeHeight = 0.035;

// A stall is this many ticks without getting this many metres nearer.
constexpr int kPatience = 12;
constexpr double kProgress = 0.005;
// The robot has strayed if it is this many metres further away than at its nearest.
constexpr double kSetback = 0.03;

constexpr double kSafelyLifted = kCubeHalfSize + 0.03;

double DistanceLeft(const GroundTruth& truth) {
  const auto& [tcp, cube, goal, opening, held] = truth;
  return held ? std::hypot(PlanarDistance(cube, goal), cube.z - kCubeHalfSize)
              : std::hypot(PlanarDistance(tcp, cube), tcp.z - cube.z);
}

bool MissingTheCube(const GroundTruth& truth) {
  const auto& [tcp, cube, goal, opening, held] = truth;
  if (held || PlanarDistance(cube, goal) < kGoalRadius) return false;
  const double height = tcp.z - cube.z;
  return height < kConeHeight && PlanarDistance(tcp, cube) > kConeRadius + kConeSlope * height;
}

bool OnTrack(const GroundTruth& truth) { return truth.held && truth.cube.z > kSafelyLifted; }

}  // namespace

ScriptedOperator::ScriptedOperator(std::uint64_t seed)
    : random_(~seed),  // Not the stream of a scene that was reset with the same seed.
      reaction_ticks_(std::uniform_int_distribution(kFastestReaction, kSlowestReaction)(random_)) {}

std::optional<std::vector<float>> ScriptedOperator::Watch(const Scene& scene) {
  const GroundTruth truth = scene.Truth();
  TrackProgress(truth);

  if (pedal_down_) {
    ticks_on_track_ = OnTrack(truth) ? ticks_on_track_ + 1 : 0;
    if (ticks_on_track_ > kTicksToBeSure) {
      pedal_down_ = false;
      ticks_on_track_ = ticks_stalled_ = 0;
      least_distance_left_ = DistanceLeft(truth);
    }
  } else {
    const bool straying = DistanceLeft(truth) > least_distance_left_ + kSetback;
    const bool going_wrong = MissingTheCube(truth) || straying || ticks_stalled_ >= kPatience;
    ticks_alarmed_ = going_wrong ? ticks_alarmed_ + 1 : 0;
    if (ticks_alarmed_ > reaction_ticks_) {
      pedal_down_ = true;
      ticks_alarmed_ = 0;
    }
  }
  if (!pedal_down_) return std::nullopt;

  std::vector<float> action = ExpertAction(truth);
  std::normal_distribution<float> jitter(0, kJitter);
  for (float& value : action) value += jitter(random_);
  return action;
}

void ScriptedOperator::TrackProgress(const GroundTruth& truth) {
  const double left = DistanceLeft(truth);
  // Taking or losing the cube changes which distance counts.
  if (truth.held != was_held_ || left < least_distance_left_ - kProgress) {
    least_distance_left_ = left;
    ticks_stalled_ = 0;
  } else {
    ++ticks_stalled_;
  }
  was_held_ = truth.held;
}

}  // namespace nudge::sim
