#include <random>

#include "actor/actor.h"
#include "policy/mlp_runtime.h"
#include "sim/episode.h"
#include "sim/scripted_operator.h"
#include "tests/support/fixtures.h"

namespace nudge::test {
namespace {

class SceneTest : public testing::Test {
 protected:
  double FrozenSuccess(sim::World world) {
    const Actor prior = Actor::Parse(Actor::PriorFile("sim", policy_.spec())).value();
    std::mt19937_64 random(1);
    return sim::SuccessRate(
        world, policy_, [&](auto state) { return prior.Draw(state, random).value(); }, 1 << 30, 50);
  }

  const Policy policy_ =
      LoadMlpPolicy(Bundle::Read(NUDGE_SOURCE_DIR "/sim/policy").value()).value();
};

TEST_F(SceneTest, ThePolicyWorksUntilTheCameraIsBumped) {
  EXPECT_THAT(policy_.spec().state_names, testing::ElementsAreArray(sim::kStateNames));
  EXPECT_GE(FrozenSuccess(sim::World::kAsTrained), 0.9);
  EXPECT_LE(FrozenSuccess(sim::World::kChanged), 0.4);
}

TEST_F(SceneTest, TheOperatorWaitsThenTakesOverFromAStalledRobotThenHandsBack) {
  sim::Scene scene(sim::World::kChanged);
  sim::ScriptedOperator supervisor(1);
  std::string pedal;
  for (int tick = 0; tick < sim::kMaxTicks; ++tick) {
    const auto action = supervisor.Watch(scene);
    pedal += action ? 'h' : '.';
    if (pedal.ends_with("h.")) break;
    scene.Step(action.value_or(std::vector<float>{0, 0, 0, -1}));
  }
  EXPECT_THAT(pedal, testing::MatchesRegex(R"(\.+h+\.)"));
  EXPECT_TRUE(scene.Truth().held);
}

}  // namespace
}  // namespace nudge::test
