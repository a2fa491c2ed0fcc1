#include "server/versions/rule.h"

#include <gmock/gmock.h>

#include <random>

namespace nudge {
namespace {

class RuleTest : public testing::Test {
 protected:
  std::int64_t Add(const char* origin, int successes, int episodes) {
    const double rate = episodes > 0 ? 1.0 * successes / episodes : 0;
    versions_.push_back({.number = std::ssize(versions_),
                         .origin = origin,
                         .episodes_seen = ++seen_,
                         .episodes = episodes,
                         .successes = successes,
                         .autonomy = rate,
                         .near_autonomy = rate});
    return versions_.back().number;
  }

  // A learned version for each letter: 'y' succeeded unaided in its one episode, 'n' did not.
  std::int64_t Learn(const std::string& outcomes) {
    for (const char outcome : outcomes) Add(kSftOrigin, outcome == 'y', 1);
    return versions_.back().number;
  }

  std::int64_t Deployed() const { return ChooseDeployment(versions_).version; }

  std::vector<VersionSummary> versions_;
  std::int64_t seen_ = 0;
};

TEST_F(RuleTest, AVersionIsDeployedOnlyAfterAnUnaidedSuccessOfItsOwn) {
  Add(kPriorOrigin, 0, 10);
  const auto helped = Add(kSftOrigin, 0, 10);
  versions_[helped].near_autonomy = 0.9;
  Add(kSftOrigin, 0, 0);
  EXPECT_EQ(Deployed(), 0);
  const auto tried = Learn("yyy");
  const auto untried = Add(kSftOrigin, 0, 0);
  EXPECT_EQ(Deployed(), tried);
  EXPECT_EQ(ChooseLatest(versions_), untried);
}

TEST_F(RuleTest, TheWinnerOfAnEvaluationIsDeployedThoughNewerVersionsAreUntried) {
  Add(kPriorOrigin, 3, 31);
  const auto winner = Add(kSftOrigin, 12, 30);
  Add(kZeroOrigin, 2, 30);
  Add(kQOrigin, 0, 0);
  EXPECT_EQ(Deployed(), winner);
}

TEST_F(RuleTest, OneLuckyEpisodeDoesNotDisplaceAGoodFrozenPolicy) {
  Add(kPriorOrigin, 8, 10);
  Add(kZeroOrigin, 1, 1);
  Learn("nyny");
  EXPECT_EQ(Deployed(), 0);
  const auto first_proven = Learn("y");
  Learn(std::string(20, 'y'));
  EXPECT_GT(Deployed(), first_proven);
}

TEST_F(RuleTest, AfterACollapseAnOlderVersionIsDeployedAndKept) {
  Add(kPriorOrigin, 1, 5);
  const auto last_good = Learn("nyyyyyyyyyyy");
  const auto newest = Learn("nnnnynnnnn");
  EXPECT_THAT(Deployed(), testing::AllOf(testing::Gt(1), testing::Le(last_good)));
  EXPECT_THAT(ChooseWorthKeeping(versions_), testing::IsSupersetOf({Deployed(), newest}));

  const auto deployed = Deployed();
  versions_[deployed].pruned = true;
  EXPECT_THAT(Deployed(),
              testing::AllOf(testing::Ne(deployed), testing::Gt(1), testing::Le(last_good)));
}

TEST_F(RuleTest, OfTwoThatAlwaysNeedHelpASessionRunsTheOneThatNeedsLess) {
  Add(kPriorOrigin, 0, 10);
  const auto zero = Add(kZeroOrigin, 0, 10);
  const auto learned = Add(kSftOrigin, 0, 10);
  versions_[zero].near_autonomy = 0.8;
  EXPECT_EQ(ChooseNextToRun(versions_), zero);
  std::swap(versions_[zero].near_autonomy, versions_[learned].near_autonomy);
  EXPECT_EQ(ChooseNextToRun(versions_), learned);
}

TEST_F(RuleTest, ZeroNoiseGetsTheThirdEpisodeOnOneRobot) {
  Add(kPriorOrigin, 0, 1);
  const auto learned = Add(kSftOrigin, 0, 0);
  EXPECT_EQ(ChooseNextToRun(versions_), learned);
  versions_[learned].episodes = 1;
  EXPECT_EQ(ChooseNextToRun(versions_), std::nullopt);
  const auto zero = Add(kZeroOrigin, 0, 0);
  EXPECT_EQ(ChooseNextToRun(versions_), zero);
  EXPECT_NE(ChooseNextToRun(versions_, std::vector{zero}), zero);
}

// Sessions of 60 episodes, with a new learned version after each.
TEST_F(RuleTest, ASessionFindsWhichOfThreeIsFarBetterAndMostlyRunsIt) {
  std::mt19937 random(1);
  for (const std::string winner : {kPriorOrigin, kZeroOrigin, kSftOrigin}) {
    int found = 0;
    int ran = 0;
    for (int session = 0; session < 40; ++session) {
      versions_.clear();
      Add(kPriorOrigin, 0, 0);
      for (int episode = 0; episode < 60; ++episode) {
        const auto next = ChooseNextToRun(versions_);
        VersionSummary& version = versions_[next ? *next : Add(kZeroOrigin, 0, 0)];
        ++version.episodes;
        version.successes +=
            std::bernoulli_distribution(version.origin == winner ? 0.86 : 0.25)(random);
        ran += version.origin == winner;
        Add(kSftOrigin, 0, 0);
      }
      found += versions_[Deployed()].origin == winner;
    }
    EXPECT_GE(found, 38) << winner;
    EXPECT_GT(ran, 1500) << winner;
  }
}

}  // namespace
}  // namespace nudge
