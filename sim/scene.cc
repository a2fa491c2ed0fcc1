#include "sim/scene.h"

#include <mujoco/mujoco.h>

#include <algorithm>
#include <random>
#include <stdexcept>
#include <string>

#include "sim/scene_xml.h"

namespace nudge::sim {
namespace {

// Offsets into qpos and, for all but the cube, ctrl. They follow the order in scene.xml.
constexpr int kHand = 0, kLeftFinger = 3, kRightFinger = 4, kCube = 5;

constexpr Point kCameraError = {.x = 0.04, .y = 0.01};

constexpr double kReach = 0.25;
constexpr double kLowestTcp = 0.012;  // The fingertips just clear the table.
constexpr double kHighestTcp = 0.22;
constexpr double kFingerTravel = 0.048;

constexpr double kLayoutHalfWidth = 0.12;
constexpr double kMinCarry = 0.12;
constexpr double kMaxCubeYaw = 0.15;
constexpr double kLowestStart = 0.12, kHighestStart = 0.18;

constexpr double kRestingHeight = kCubeHalfSize + 0.002;
constexpr double kReleasedOpening = 2 * kCubeHalfSize + 0.015;

using ModelPtr = std::unique_ptr<mjModel, decltype(&mj_deleteModel)>;

ModelPtr CompileModel() {
  std::array<char, 512> error{};
  const std::unique_ptr<mjSpec, decltype(&mj_deleteSpec)> spec(
      mj_parseXMLString(kSceneXml, nullptr, error.data(), static_cast<int>(error.size())),
      mj_deleteSpec);
  if (!spec) throw std::runtime_error(std::string("scene.xml: ") + error.data());
  ModelPtr model(mj_compile(spec.get(), nullptr), mj_deleteModel);
  if (!model) throw std::runtime_error(std::string("scene.xml: ") + mjs_getError(spec.get()));
  return model;
}

// Stepping only reads the model, so one serves every thread.
const mjModel* SharedModel() {
  static const ModelPtr model = CompileModel();
  return model.get();
}

Point PointAt(const mjtNum* xyz) { return {xyz[0], xyz[1], xyz[2]}; }

}  // namespace

struct Scene::Physics {
  bool TouchesCube(int geom) const {
    return std::any_of(data->contact, data->contact + data->ncon, [&](const mjContact& contact) {
      return std::minmax(contact.geom[0], contact.geom[1]) == std::minmax(geom, cube);
    });
  }

  const mjModel* model = SharedModel();
  std::unique_ptr<mjData, decltype(&mj_deleteData)> data{mj_makeData(model), mj_deleteData};
  int cube = mj_name2id(model, mjOBJ_GEOM, "cube");
  int left_finger = mj_name2id(model, mjOBJ_GEOM, "left");
  int right_finger = mj_name2id(model, mjOBJ_GEOM, "right");
};

Scene::Scene(World world) : world_(world), physics_(std::make_unique<Physics>()) { Reset(0); }
Scene::Scene(Scene&&) noexcept = default;
Scene& Scene::operator=(Scene&&) noexcept = default;
Scene::~Scene() = default;

void Scene::Reset(std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::uniform_real_distribution<double> across(-kLayoutHalfWidth, kLayoutHalfWidth);
  const Point tcp = {across(random), across(random),
                     std::uniform_real_distribution(kLowestStart, kHighestStart)(random)};
  const double yaw = std::uniform_real_distribution(-kMaxCubeYaw, kMaxCubeYaw)(random);
  Point cube, goal;
  do {
    cube = {across(random), across(random), kCubeHalfSize};
    goal = {across(random), across(random), 0};
  } while (PlanarDistance(cube, goal) < kMinCarry);

  mjData* data = physics_->data.get();
  mj_resetData(physics_->model, data);
  std::ranges::copy(std::array{tcp.x, tcp.y, tcp.z}, data->qpos + kHand);
  data->qpos[kLeftFinger] = data->qpos[kRightFinger] = kFingerTravel;
  std::ranges::copy(
      std::array{cube.x, cube.y, cube.z, std::cos(yaw / 2), 0.0, 0.0, std::sin(yaw / 2)},
      data->qpos + kCube);
  std::ranges::copy(std::array{goal.x, goal.y, goal.z}, data->mocap_pos);
  mj_forward(physics_->model, data);
}

std::vector<float> Scene::State() const {
  const auto [tcp, cube, goal, opening, held] = Truth();
  const Point error = world_ == World::kChanged && !held ? kCameraError : Point{};
  const std::array<double, kStateNames.size()> state = {
      tcp.x,
      tcp.y,
      tcp.z,
      opening,
      cube.x + error.x - tcp.x,
      cube.y + error.y - tcp.y,
      cube.z + error.z - tcp.z,
      goal.x - tcp.x,
      goal.y - tcp.y,
  };
  return {state.begin(), state.end()};
}

std::vector<float> Scene::Step(std::span<const float> action) {
  if (action.size() != kActionNames.size()) {
    throw std::invalid_argument("the scene takes 4 actions (dx, dy, dz, grip), not " +
                                std::to_string(action.size()));
  }
  std::vector<float> sent(action.begin(), action.end());
  for (float& value : sent) value = std::isnan(value) ? 0.0F : std::clamp(value, -1.0F, 1.0F);

  // Moves start from where the hand is, not from its last set point, which no policy can sense.
  mjData* data = physics_->data.get();
  const Point tcp = PointAt(data->qpos + kHand);
  data->ctrl[kHand] = std::clamp(tcp.x + kMaxMove * sent[0], -kReach, kReach);
  data->ctrl[kHand + 1] = std::clamp(tcp.y + kMaxMove * sent[1], -kReach, kReach);
  data->ctrl[kHand + 2] = std::clamp(tcp.z + kMaxMove * sent[2], kLowestTcp, kHighestTcp);
  data->ctrl[kLeftFinger] = data->ctrl[kRightFinger] = kFingerTravel * (1 - sent[3]) / 2;

  const long steps = std::lround(1.0 / kControlHz / physics_->model->opt.timestep);
  for (long i = 0; i < steps; ++i) mj_step(physics_->model, data);
  return sent;
}

bool Scene::Succeeded() const {
  const GroundTruth truth = Truth();
  return PlanarDistance(truth.cube, truth.goal) < kGoalRadius && truth.cube.z < kRestingHeight &&
         !truth.held && truth.opening > kReleasedOpening;
}

bool Scene::Failed() const {
  const Point cube = PointAt(physics_->data->qpos + kCube);
  return std::max(std::abs(cube.x), std::abs(cube.y)) > kReach;
}

GroundTruth Scene::Truth() const {
  const mjData* data = physics_->data.get();
  return {
      .tcp = PointAt(data->qpos + kHand),
      .cube = PointAt(data->qpos + kCube),
      .goal = PointAt(data->mocap_pos),
      .opening = data->qpos[kLeftFinger] + data->qpos[kRightFinger],
      .held = physics_->TouchesCube(physics_->left_finger) &&
              physics_->TouchesCube(physics_->right_finger),
  };
}

}  // namespace nudge::sim
