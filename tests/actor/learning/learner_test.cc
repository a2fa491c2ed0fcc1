#include "actor/learning/learner.h"

#include <cmath>

#include "actor/actor.h"
#include "actor/exploration.h"
#include "tests/support/fixtures.h"

namespace nudge::test {
namespace {

// One row of two actions, so that the noise is a point in the plane.
class LearnerTest : public testing::Test {
 protected:
  LearnerTest() { UseOneTorchThread(); }

  Actor Current() const {
    return Actor::Parse(Actor::Seal(learned_.tensors, "reach", 1, policy_)).value();
  }

  // Says whether there was anything to learn.
  bool Round(Schedule schedule) {
    const Coverage before = coverage_;
    while (const auto next = NextRound(experience_, coverage_, schedule)) coverage_ = *next;
    if (coverage_ != before) learned_ = Learn(experience_, coverage_, options_).value();
    return coverage_ != before;
  }

  void Add(NoiseTarget target) {
    target.id = ++last_id_;
    experience_.AddCorrection(target);
  }

  float Uniform() { return std::uniform_real_distribution<float>(-1, 1)(random_); }

  void AddCorrections(int count) {
    for (int i = 0; i < count; ++i) {
      const float s = Uniform();
      Add({.rows = 1, .features = {s, 0}, .noise = {2 * s, -3}});
    }
  }

  // Two ticks. The first, at (s, 0), earns nothing but moves to (z₁, 1), where z is its noise.
  // The second, at (p, 1), earns −(p − 1)² − (z₂ + 1.5)². So the best noise has z₁ = 1 on the first
  // tick, which only bootstrapping can find, and z₂ = −1.5 on the second.
  void AddDelayedRewardEpisode(const Actor& actor) {
    Episode episode = {.end = {.length = 2, .outcome = Outcome::kFailure}};
    std::vector<float> state = {Uniform(), 0};
    Exploration exploration(0.5f);
    for (int index = 0; index < 2; ++index) {
      const std::vector<float> mean = actor.Mean(state).value();
      const std::vector<float> z = WithOffsets(mean, exploration.Next(policy_, random_), 2);
      const float reward = index == 0 ? 0 : -std::pow(state[0] - 1, 2) - std::pow(z[1] + 1.5f, 2);
      episode.ticks.push_back({.index = index,
                               .action = z,
                               .reward = reward_unit_ * reward,
                               .replan = Replan{index, state, mean, z}});
      state = {z[0], 1};
    }
    experience_.AddEpisode(episode);
  }

  Actor LearnFromReward(int rounds, std::optional<Actor> actor = {}) {
    if (!actor) actor = Actor::Draft(Actor::PriorTensors(policy_), policy_).value();
    for (int round = 0; round < rounds; ++round) {
      for (int i = 0; i < 40; ++i) AddDelayedRewardEpisode(*actor);
      EXPECT_TRUE(Round(Schedule::kBoth));
      actor = Current();
    }
    return *actor;
  }

  const PolicySpec policy_ = {.action_names = {"a", "b"},
                              .control_hz = 10,
                              .horizon = 1,
                              .execute = 1,
                              .noise_width = 2,
                              .feature_size = 2};
  LearnerOptions options_;
  Experience experience_{policy_, options_};
  Coverage coverage_;
  LearnedActor learned_;
  std::int64_t last_id_ = 0;
  std::mt19937_64 random_{1};
  float reward_unit_ = 1;
};

TEST_F(LearnerTest, SftFitsTheCorrectionsOnce) {
  EXPECT_FALSE(Round(Schedule::kCorrections));
  AddCorrections(100);
  EXPECT_TRUE(Round(Schedule::kCorrections));
  EXPECT_THAT(Current().Mean(std::vector{0.5f, 0.f}).value(),
              testing::Pointwise(testing::FloatNear(0.15f), {1.f, -3.f}));
  EXPECT_FALSE(Round(Schedule::kCorrections));
}

TEST_F(LearnerTest, QLearningAloneFindsTheBestNoise) {
  const Actor actor = LearnFromReward(20);
  for (const float s : {-0.8f, 0.f, 0.8f}) {
    EXPECT_NEAR(actor.Mean(std::vector{s, 0.f})->at(0), 1, 0.35);
  }
  EXPECT_NEAR(actor.Mean(std::vector{1.f, 1.f})->at(1), -1.5, 0.35);
}

TEST_F(LearnerTest, WithoutTheCriticsRewardTeachesNothing) {
  options_.without = {LearnerPart::kCritics};
  EXPECT_THAT(LearnFromReward(3).Mean(std::vector{0.f, 0.f}).value(),
              testing::Each(testing::FloatNear(0, 0.01f)));
}

TEST_F(LearnerTest, QLearningStartsFromTheCorrectionsAndStaysInItsTrustRegion) {
  // The reward wants −1.5 on the second tick.
  for (int i = 0; i < 100; ++i) {
    Add({.rows = 1, .features = {Uniform(), 1.f * (i % 2)}, .noise = {1, -6}});
  }
  ASSERT_TRUE(Round(Schedule::kCorrections));
  const float moved = LearnFromReward(1, Current()).Mean(std::vector{1.f, 1.f})->at(1);
  EXPECT_GT(moved, -5.7);
  EXPECT_LT(moved, -4);
}

TEST_F(LearnerTest, ACorrectionLongBeforeTheRewardOrAfterMostOfItStillTeaches) {
  // A takeover opens and another closes each episode of 100 s, which earns a little all along.
  for (int i = 0; i < 4; ++i) {
    Episode episode = {.end = {.length = 1000, .outcome = Outcome::kSuccess}};
    for (int index = 0; index < 1000; ++index) {
      const std::vector<float> state = {index / 1000.f, 0};
      const std::vector<float> zero = {0, 0};
      Tick& tick =
          episode.ticks.emplace_back(Tick{.index = index, .action = zero, .reward = 0.01f});
      if (index < 30 || index >= 970) {
        tick.control = Control::kHuman;
        episode.targets.push_back({index, tick.control, 1, state, {2, 0}});
        Add(episode.targets.back());
      } else if (index % 10 == 0) {
        tick.replan = {index, state, zero, zero};
      }
    }
    experience_.AddEpisode(episode);
  }
  ASSERT_TRUE(Round(Schedule::kBoth));
  for (const float s : {0.01f, 0.99f}) EXPECT_GT(Current().Mean(std::vector{s, 0.f})->at(0), 1.4);
}

TEST_F(LearnerTest, CorrectionsThatLedNowhereGiveWayToThoseThatWorked) {
  for (int i = 0; i < 40; ++i) {
    const bool works = i % 2 == 0;
    Episode episode = {
        .end = {.length = 2, .outcome = works ? Outcome::kSuccess : Outcome::kFailure}};
    for (int index = 0; index < 2; ++index) {
      episode.ticks.push_back({.index = index, .control = Control::kHuman, .action = {0, 0}});
      episode.targets.push_back({.tick = index,
                                 .rows = 1,
                                 .features = {0.01f * Uniform(), static_cast<float>(index)},
                                 .noise = {works ? 2.f : -2.f, 0}});
      Add(episode.targets.back());
    }
    experience_.AddEpisode(episode);
  }
  const auto mean_over_states = [&] {
    float sum = 0;
    for (int i = 0; i < 50; ++i) sum += Current().Mean(std::vector{0.01f * Uniform(), 1.f})->at(0);
    return sum / 50;
  };
  ASSERT_TRUE(Round(Schedule::kCorrections));
  EXPECT_NEAR(mean_over_states(), 0, 0.8);
  ASSERT_TRUE(Round(Schedule::kBoth));
  EXPECT_GT(mean_over_states(), 1.5);
  EXPECT_GT(learned_.critic_loss, 0.5);  // the state does not tell which kind it is
}

TEST_F(LearnerTest, AFewHugeTargetsDoNotOutweighTheOrdinaryOnesBesideThem) {
  for (int i = 0; i < 100; ++i) {
    const float z = i % 4 == 0 ? 8 : 1;
    Add({.rows = 1, .features = {i % 8 < 4 ? 0.f : 1.f, 0}, .noise = {z, z}});
  }
  ASSERT_TRUE(Round(Schedule::kCorrections));
  EXPECT_NEAR(Current().Mean(std::vector{0.f, 0.f})->at(0), 1, 0.15);
}

TEST_F(LearnerTest, HugeTargetsTeachInFullWhenThereAreNoOthers) {
  for (int i = 0; i < 10; ++i) {
    Add({.rows = 1, .features = {Uniform(), 0}, .noise = {7, -7}});
  }
  ASSERT_TRUE(Round(Schedule::kCorrections));
  EXPECT_NEAR(Current().Mean(std::vector{0.f, 0.f})->at(0), 7, 0.4);
}

TEST_F(LearnerTest, ALongHistoryFitsInMemoryAndItsNewestCorrectionsStillTeach) {
  experience_ = Experience(policy_, {.most_bytes = 100'000});
  AddCorrections(20'000);
  EXPECT_EQ(experience_.corrections().added, 20'000);
  EXPECT_LE(experience_.corrections().features.size() * sizeof(float), 100'000 / 3);
  options_.most_examples = 300;
  for (int i = 0; i < 10; ++i) {
    Add({.rows = 1, .features = {Uniform() / 100, 1}, .noise = {0, 4}});
  }
  ASSERT_TRUE(Round(Schedule::kCorrections));
  EXPECT_GT(Current().Mean(std::vector{0.f, 1.f})->at(1), 2.5);

  // A restart reads less of it than the learner has seen.
  experience_ = Experience(policy_, options_);
  AddCorrections(10);
  EXPECT_TRUE(Round(Schedule::kCorrections));
}

TEST_F(LearnerTest, TheSameExperienceGivesTheSameActor) {
  AddCorrections(100);
  ASSERT_TRUE(Round(Schedule::kCorrections));
  EXPECT_EQ(Learn(experience_, coverage_, options_)->tensors.ContentChecksum(),
            learned_.tensors.ContentChecksum());
}

TEST_F(LearnerTest, AmongManyFeaturesTheFewThatMatterAreFound) {
  PolicySpec wide = policy_;
  wide.feature_size = 300;
  const auto features = [&](float s) {
    std::vector<float> values(300);
    for (int i = 0; i < 300; ++i) values[i] = std::sin(s * std::cos(i) + i) + 0.05f * Uniform();
    return values;
  };
  Experience experience(wide, options_);
  for (int id = 1; id <= 200; ++id) {
    const float s = Uniform();
    experience.AddCorrection({.rows = 1, .features = features(s), .noise = {2 * s, -1}, .id = id});
  }
  const Actor actor = Actor::Draft(Learn(experience, {200}, options_)->tensors, wide).value();
  EXPECT_THAT(actor.Mean(features(0.5f)).value(),
              testing::Pointwise(testing::FloatNear(0.15f), {1.f, -1.f}));
}

TEST_F(LearnerTest, FarFromEveryCorrectionTheNoiseFades) {
  for (int i = 0; i < 100; ++i) {
    const float s = Uniform();
    Add({.rows = 1, .features = {s, Uniform()}, .noise = {2 * s, 0}});
  }
  ASSERT_TRUE(Round(Schedule::kCorrections));
  EXPECT_LT(std::abs(Current().Mean(std::vector{5.f, 0.f})->at(0)), 1);
}

TEST_F(LearnerTest, TheUnitOfTheRewardMakesNoDifference) {
  const auto learned = [&](float unit) {
    experience_ = Experience(policy_, options_);
    coverage_ = {};
    random_.seed(1);
    reward_unit_ = unit;
    return LearnFromReward(1).Mean(std::vector{1.f, 1.f})->at(1);
  };
  const float usual = learned(1);
  EXPECT_LT(usual, -0.2);
  EXPECT_NEAR(learned(1e25f), usual, 0.05);
}

TEST_F(LearnerTest, OneCorrectionIsEnoughForARound) {
  Add({.rows = 1, .features = {1, 2}, .noise = {1, -1}});
  ASSERT_TRUE(Round(Schedule::kCorrections));
  EXPECT_NEAR(Current().Mean(std::vector{1.f, 2.f})->at(0), 1, 0.15);
}

}  // namespace
}  // namespace nudge::test
