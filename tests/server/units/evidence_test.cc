#include "server/versions/evidence.h"

#include <gtest/gtest.h>

#include <random>

namespace nudge {
namespace {

class EvidenceTest : public testing::Test {
 protected:
  std::int64_t Add(const char* origin, int successes, int episodes) {
    versions_.push_back({.number = std::ssize(versions_),
                         .origin = origin,
                         .parent = latest_,
                         .episodes = episodes,
                         .successes = successes});
    if (IsLearned(versions_.back())) latest_ = versions_.back().number;
    return versions_.back().number;
  }

  // A learned version for each letter: 'y' succeeded unaided in its one episode, 'n' did not.
  std::int64_t Learn(const std::string& outcomes) {
    for (const char outcome : outcomes) Add(kSftOrigin, outcome == 'y', 1);
    return latest_;
  }

  std::int64_t Best() const { return BestEvidenced(versions_).version; }

  std::vector<VersionSummary> versions_ = {{.origin = kPriorOrigin}};
  std::int64_t latest_ = 0;
};

TEST_F(EvidenceTest, IntervalsAreWilsons) {
  Add(kSftOrigin, 24, 30);
  AddIntervals(versions_);
  EXPECT_NEAR(versions_[1].success_low, 0.627, 1e-3);
  EXPECT_NEAR(versions_[1].success_high, 0.905, 1e-3);
}

TEST_F(EvidenceTest, TheNewestIsBestUntilAWholePoolHasFailedEvenWithHelp) {
  EXPECT_EQ(Best(), 0);
  Learn("nnnnnnnnn");
  EXPECT_EQ(Best(), latest_);
  Learn("n");
  EXPECT_EQ(Best(), 0);
  versions_[latest_].autonomy = 0.3;
  EXPECT_EQ(Best(), latest_);
}

TEST_F(EvidenceTest, AnOlderPoolWinsOnlyWhenClearlyBetter) {
  const auto good = Learn("yyyyyyyyyn");
  Learn("yyynyyynyn");
  EXPECT_EQ(Best(), latest_);
  Learn("nnnynnnnnn");
  EXPECT_EQ(Best(), good);
  EXPECT_EQ(BestEvidenced(versions_).episodes, 10);
}

TEST_F(EvidenceTest, LearningMustBeatTheUntouchedPolicy) {
  versions_[0].episodes = 5;
  versions_[0].successes = 4;
  Learn("yyynyyynyn");
  EXPECT_EQ(Best(), 0);
  Learn("yyyyyyyyyn");
  EXPECT_EQ(Best(), latest_);
}

TEST_F(EvidenceTest, WithNoUnaidedSuccessAVersionThatNeedsFarMoreHelpLoses) {
  versions_[0].episodes = 3;
  versions_[0].autonomy = 0.7;
  versions_[Add(kSftOrigin, 0, 10)].autonomy = 0.6;
  EXPECT_EQ(Best(), latest_);
  versions_[latest_].autonomy = 0.2;
  EXPECT_EQ(Best(), 0);
}

TEST_F(EvidenceTest, ZeroNoiseMustBeatTheUntouchedPolicyByMoreThanLuck) {
  versions_[0] = {.origin = kPriorOrigin, .episodes = 8, .successes = 3};
  const auto zero = Add(kZeroOrigin, 4, 8);
  EXPECT_EQ(Best(), 0);
  versions_[zero].successes = 7;
  EXPECT_EQ(Best(), zero);
}

TEST_F(EvidenceTest, VersionsFromBeforeADiscardAreNoCandidates) {
  Learn("yyyyyyyyyy");
  latest_ = 0;
  Learn("nnnnynnnnn");
  EXPECT_EQ(Best(), latest_);
}

TEST_F(EvidenceTest, OneRobotOnATrialIsEnough) {
  versions_[0].episodes = 5;
  Learn("nynnyn");
  EXPECT_EQ(NextToRun(versions_), std::nullopt);
  const auto zero = Add(kZeroOrigin, 0, 0);
  EXPECT_EQ(NextToRun(versions_), zero);
  EXPECT_EQ(NextToRun(versions_, std::vector{zero}), latest_);
}

// Sessions of 60 episodes, with a new learned version after each.
TEST_F(EvidenceTest, ASessionFindsWhichOfThreeIsFarBetterAndMostlyRunsIt) {
  std::mt19937 random(1);
  for (const std::string winner : {kPriorOrigin, kZeroOrigin, kSftOrigin}) {
    int found = 0;
    int ran = 0;
    for (int session = 0; session < 100; ++session) {
      versions_.assign(1, {.origin = kPriorOrigin});
      latest_ = 0;
      for (int episode = 0; episode < 60; ++episode) {
        const auto next = NextToRun(versions_);
        VersionSummary& version = versions_[next ? *next : Add(kZeroOrigin, 0, 0)];
        ++version.episodes;
        version.successes +=
            std::bernoulli_distribution(version.origin == winner ? 0.86 : 0.25)(random);
        ran += version.origin == winner;
        Add(kSftOrigin, 0, 0);
      }
      found += versions_[Best()].origin == winner;
    }
    EXPECT_GE(found, 95) << winner;
    EXPECT_GT(ran, 3000) << winner;
  }
}

}  // namespace
}  // namespace nudge
