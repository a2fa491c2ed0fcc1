#include "sim/expert.h"

#include <algorithm>
#include <cmath>

namespace nudge::sim {
namespace {

// A smooth step from 0 at `from` metres to 1 at `to`.
struct Ramp {
  double operator()(double value) const {
    const double u = std::clamp((value - from) / (to - from), 0.0, 1.0);
    return u * u * (3 - 2 * u);
  }

  double from, to;
};

constexpr Ramp kOffTarget = {0.012, 0.07};   // Of the planar distance still to go.
constexpr Ramp kAtGrasp = {0.026, 0.012};    // Of the distance from the tcp to the cube.
constexpr Ramp kAtRelease = {0.024, 0.012};  // Of the distance from the cube to its resting place.
constexpr Ramp kAboveCube = {0.02, 0.04};    // Of the tcp's height over the cube's centre.
constexpr Ramp kStraddling = {0.008, 0.0};   // Of how far the cube sticks out past a finger.
constexpr Ramp kLifted = {-0.01, 0.025};     // Of the cube's height over the table.

// The share of the remaining distance that one tick covers, once near.
constexpr double kGain = 0.6;
// Less than the limit of 1, so that the noise on the grip is not all clipped to one value.
constexpr double kFirmGrip = 0.7;

// Heads for `target`. `freedom` scales the planar move and `closure` the grip, each from 0 to 1.
std::vector<float> Towards(const Point& from, const Point& target, double freedom, double closure,
                           double speed) {
  const auto move = [&](double gap) { return speed * std::tanh(kGain * gap / kMaxMove / speed); };
  const double heading = std::atan2(target.y - from.y, target.x - from.x);
  const double planar = freedom * move(PlanarDistance(from, target));
  return {static_cast<float>(planar * std::cos(heading)),
          static_cast<float>(planar * std::sin(heading)),
          static_cast<float>(move(target.z - from.z)),
          static_cast<float>(kFirmGrip * (2 * closure - 1))};
}

std::vector<float> Pick(const GroundTruth& truth, const ExpertStyle& style) {
  const auto& [tcp, cube, goal, opening, held] = truth;
  const double distance = PlanarDistance(tcp, cube);
  // Moving sideways is safe above the cube, or with the cube lined up between the fingers.
  const double overhang = std::abs(cube.y - tcp.y) + kCubeHalfSize - opening / 2;
  const double freedom = std::max(kAboveCube(tcp.z - cube.z), kStraddling(overhang));
  const double rise = std::max(kOffTarget(distance), 1 - freedom);
  // Fingers that shut on air must open before they can close on the cube.
  const double closure = kAtGrasp(std::hypot(distance, tcp.z - cube.z)) * freedom;
  return Towards(tcp, {cube.x, cube.y, cube.z + style.clearance * rise}, freedom, closure,
                 style.speed);
}

std::vector<float> Place(const GroundTruth& truth, const ExpertStyle& style) {
  const auto& [tcp, cube, goal, opening, held] = truth;
  const double distance = PlanarDistance(cube, goal);
  const double height = cube.z - kCubeHalfSize;
  const double rise = kOffTarget(distance);
  const double freedom = std::max(kLifted(height), 1 - rise);
  const double closure = held ? 1 - kAtRelease(std::hypot(distance, height)) : 0;
  return Towards(cube, {goal.x, goal.y, kCubeHalfSize + style.clearance * rise}, freedom, closure,
                 style.speed);
}

}  // namespace

std::vector<float> ExpertAction(const GroundTruth& truth, const ExpertStyle& style) {
  const bool delivered = PlanarDistance(truth.cube, truth.goal) < kGoalRadius;
  return truth.held || delivered ? Place(truth, style) : Pick(truth, style);
}

}  // namespace nudge::sim
