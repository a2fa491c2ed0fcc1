#include "actor/actor.h"

#include "actor/exploration.h"
#include "tests/support/fixtures.h"

namespace nudge::test {
namespace {

using testing::HasSubstr;

TEST(Actor, VersionZeroIsTheStandardNormal) {
  const Actor prior = Actor::Parse(Actor::PriorFile("reach", LinearPolicy().spec())).value();
  std::mt19937_64 random(1);
  double sum = 0;
  double squares = 0;
  for (int i = 0; i < 2000; ++i) {
    const std::vector<float> draw = prior.Draw(std::vector(2, 3.f), random).value();
    for (const float value : draw) sum += value, squares += value * value;
  }
  EXPECT_NEAR(sum / 16000, 0, 0.03);
  EXPECT_NEAR(squares / 16000, 1, 0.05);
  EXPECT_THAT(Refusal(prior.Draw(std::vector(4, 0.f), random)), HasSubstr("features has 4 values"));
}

TEST(Actor, ItsMeanIsBoundedAndLeavesPaddingAtZero) {
  const PolicySpec padded = {
      .action_names = {"a"}, .horizon = 2, .noise_width = 2, .feature_size = 1};
  TensorFile tensors = Actor::PriorTensors(padded);
  tensors.Put("input.mean", {1}, std::vector{1.f});
  tensors.Put("input.gain", {1}, std::vector{2.f});
  tensors.Put("layers.0.weight", {2, 1}, std::vector{0.5f, -100.f});
  tensors.Put("layers.0.bias", {2}, std::vector{0.f, 0.f});
  const Actor actor = Actor::Parse(Actor::Seal(tensors, "reach", 3, padded)).value();
  EXPECT_EQ(actor.version(), 3);
  EXPECT_THAT(actor.Mean(std::vector{2.f, 1e6f}).value(),
              testing::ElementsAre(1, 0, -kNoiseBound, 0, kFeatureBound / 2, 0, -kNoiseBound, 0));
}

TEST(Actor, RefusesDamageAndAnotherPolicy) {
  PolicySpec policy = LinearPolicy().spec();
  std::string file = Actor::PriorFile("reach", policy);
  policy.fingerprint[0] ^= 1;
  EXPECT_THAT(Refusal(Actor::Parse(file)->CheckFits(policy)), HasSubstr("trained for the policy"));
  file.back() ^= 1;
  EXPECT_THAT(Refusal(Actor::Parse(file)), HasSubstr("damaged"));
  EXPECT_THAT(Refusal(Actor::Parse(TensorFile().Serialize())), HasSubstr("not an actor file"));
}

TEST(Exploration, KeepsItsDeviationDriftsSlowlyAndLeavesThePaddingAlone) {
  const PolicySpec policy = {.action_names = {"a"}, .horizon = 16, .noise_width = 2};
  std::mt19937_64 random(1);
  Exploration exploration(0.5f);
  constexpr int kChunks = 20'000;
  double squares = 0, products = 0, last = 0;
  for (int i = 0; i < kChunks; ++i) {
    const float offset = exploration.Next(policy, random).at(0);
    squares += offset * offset;
    products += offset * std::exchange(last, offset);
  }
  EXPECT_NEAR(std::sqrt(squares / kChunks), 0.15, 0.005);
  EXPECT_NEAR(products / squares, 0.7, 0.02);
  EXPECT_TRUE(Exploration().Next(policy, random).empty());
  EXPECT_THAT(WithOffsets({1, 5, 7.5f, 5}, std::vector{1.f}, 2), testing::ElementsAre(2, 5, 8, 5));
}

}  // namespace
}  // namespace nudge::test
