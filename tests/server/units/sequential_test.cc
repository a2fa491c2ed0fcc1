#include "server/versions/sequential.h"

#include <gtest/gtest.h>

#include <random>

#include "server/console/verdict.h"

namespace nudge {
namespace {

TEST(Sequential, IntervalsAreWilsons) {
  VersionSummary version = {.episodes = 30, .successes = 24};
  AddIntervals({&version, 1});
  EXPECT_NEAR(version.success_low, 0.627, 1e-3);
  EXPECT_NEAR(version.success_high, 0.905, 1e-3);
}

TEST(Sequential, ALeadCountsOnlyOverEpisodesThatBothHaveHad) {
  EXPECT_TRUE(CanDrop({10, 2}, {10, 6}, 30));
  EXPECT_FALSE(CanDrop({10, 3}, {10, 6}, 30));
  EXPECT_FALSE(CanDrop({9, 2}, {10, 6}, 30));
  EXPECT_FALSE(CanDrop({11, 3}, {10, 6}, 30));
  EXPECT_FALSE(CanDrop({10, 2}, {10, 6}, 300));
}

// Against one failure, n successes in a row give a Bayes factor of n + 2 − 2 / (n + 3). Against a
// goal of a half, they give (2ⁿ⁺¹ − 1) / (n + 1).
TEST(Sequential, TheBayesFactorsAreExact) {
  EXPECT_FALSE(ShownHigher({38, 38}, {1, 0}));
  EXPECT_TRUE(ShownHigher({39, 39}, {1, 0}));
  EXPECT_FALSE(ShownHigher({1, 0}, {39, 39}));
  EXPECT_FALSE(ShownAbove({6, 6}, 0.5));
  EXPECT_TRUE(ShownAbove({7, 7}, 0.5));
  EXPECT_FALSE(ShownAbove({7, 7}, 0.5, 2));
  EXPECT_TRUE(ShownBelow({7, 0}, 0.5));
}

// Nothing differs and nothing beats the goal, and the operator looks after every episode.
TEST(Sequential, TheConsoleSeldomEverClaimsWhatIsNotSo) {
  constexpr int kSessions = 200;
  std::mt19937 random(1);
  int differences = 0;
  int goals = 0;
  for (int session = 0; session < kSessions; ++session) {
    const double rate = 0.1 + 0.2 * (session % 5);
    std::vector<VersionSummary> versions = {{.origin = kPriorOrigin},
                                            {.number = 1, .origin = kSftOrigin}};
    std::vector<storage::IndexedEpisode> episodes;
    bool better = false;
    bool reached = false;
    for (int episode = 0; episode < 240; ++episode) {
      const int version = episode % 3 > 0;
      episodes.push_back({.version = version,
                          .counts = true,
                          .succeeded = std::bernoulli_distribution(rate)(random)});
      ++versions[version].episodes;
      const auto findings = console::Findings::Of(episodes, versions);
      better |= console::IsItGettingBetter(findings).state == "better";
      reached |= console::MayIStop(findings, rate, 1, 0).version == 1;
    }
    differences += better;
    goals += reached;
  }
  EXPECT_LE(differences, 0.05 * kSessions);
  EXPECT_LE(goals, 0.1 * kSessions);
}

}  // namespace
}  // namespace nudge
