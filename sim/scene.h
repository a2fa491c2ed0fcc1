#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace nudge::sim {

inline constexpr int kControlHz = 10;
// The caller ends an episode as a time-out after this many ticks; a Scene does not count them.
inline constexpr int kMaxTicks = 100;

// In metres: the tool centre point (tcp), the gap between the fingers, and where the cube and the
// goal seem to be from the tcp. train_policy.py writes the same names into the bundle.
inline constexpr std::array kStateNames = {"tcp_x",   "tcp_y",   "tcp_z",   "opening", "cube_dx",
                                           "cube_dy", "cube_dz", "goal_dx", "goal_dy"};
// Each in [-1, 1]: a move of up to kMaxMove along each axis, and the fingers (-1 open, 1 shut).
inline constexpr std::array kActionNames = {"dx", "dy", "dz", "grip"};

inline constexpr double kMaxMove = 0.025;
inline constexpr double kCubeHalfSize = 0.02;
// How near the goal's centre the cube's must come to rest.
inline constexpr double kGoalRadius = 0.03;

enum class World {
  kAsTrained,
  // The wrist camera was bumped, so the cube seems to lie 4 cm from where it does.
  kChanged,
};

// In metres, with z up from the table.
struct Point {
  double x = 0, y = 0, z = 0;
};

inline double PlanarDistance(const Point& a, const Point& b) {
  return std::hypot(a.x - b.x, a.y - b.y);
}

// The true state of the scene. The expert and the operator see it, but a policy never does.
struct GroundTruth {
  Point tcp, cube, goal;
  double opening = 0;
  bool held = false;  // Both fingers touch the cube.
};

// Pick a cube up and put it on a pad, in MuJoCo. Only friction holds the cube.
//
// Scenes share nothing mutable, so each may run on its own thread. One Scene is not thread-safe.
class Scene {
 public:
  // Starts as after Reset(0).
  explicit Scene(World world);
  Scene(Scene&&) noexcept;
  Scene& operator=(Scene&&) noexcept;
  ~Scene();

  // Places the hand, the cube and the goal. A seed gives the same layout in both worlds.
  void Reset(std::uint64_t seed);

  // What the robot senses, in the order of kStateNames. The camera finds a free cube; a held one is
  // located from the hand, so a bumped camera spoils the grasp and not the carry.
  std::vector<float> State() const;

  // Runs one tick and returns the action really sent: clipped to [-1, 1], with 0 for a NaN.
  // Throws std::invalid_argument unless there is one value for each of kActionNames.
  std::vector<float> Step(std::span<const float> action);

  // The cube lies on the goal and the fingers have let go.
  bool Succeeded() const;
  // The cube was knocked out of the arm's reach.
  bool Failed() const;

  GroundTruth Truth() const;

 private:
  struct Physics;

  World world_;
  std::unique_ptr<Physics> physics_;
};

}  // namespace nudge::sim
