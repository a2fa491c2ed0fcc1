#include "server/pipeline/windows.h"

#include "actor/learning/transitions.h"
#include "tests/support/fixtures.h"

namespace nudge::test {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::IsEmpty;

const PolicySpec kPolicy = {.horizon = 4, .execute = 2};

std::vector<Window> Windows(const std::string& script, bool complete = true) {
  return CutWindows(Ticks(script), complete, kPolicy).windows;
}

// With a target wherever the server would have made one.
Episode Played(const std::string& script, Outcome outcome) {
  Episode episode = {.ticks = Ticks(script),
                     .end = {.length = std::ssize(script), .outcome = outcome}};
  for (const Window& window : Windows(script)) {
    const Tick& first = episode.ticks[window.first];
    episode.targets.push_back(
        {first.index, first.control, window.rows, first.observation.state, std::vector(8, 1.f)});
  }
  return episode;
}

// Each transition as (its tick, reward, discount, the next tick or -1), at a discount of a half.
std::vector<std::tuple<int, float, float, int>> Steps(const Episode& episode) {
  std::vector<std::tuple<int, float, float, int>> steps;
  for (const Transition& step :
       MakeTransitions(episode, kPolicy, {.tick = 0.5f, .takeover = 0.5f})) {
    steps.emplace_back(step.features[0], step.reward, step.discount,
                       step.next_features.empty() ? -1 : step.next_features[0]);
  }
  return steps;
}

TEST(Windows, EveryTickOfATakeoverStartsOne) {
  EXPECT_THAT(Windows("RphhhhhRp"),
              ElementsAre(Window{2, 4}, Window{3, 4}, Window{4, 3}, Window{5, 2}, Window{6, 1}));
}

TEST(Windows, NoneCrossesAGapOrAHold) {
  EXPECT_THAT(Windows("hh_hnh"),
              ElementsAre(Window{0, 2}, Window{1, 1}, Window{2, 1}, Window{4, 1}));
}

TEST(Windows, PolicyTicksGetThemOnlyWhereNoNoiseWasRecorded) {
  EXPECT_THAT(Windows("RpRppp"), IsEmpty());
  EXPECT_THAT(Windows("ppppp"), ElementsAre(Window{0, 2}, Window{2, 2}, Window{4, 1}));
}

TEST(Windows, HoldAsManySlowOrFastTicksAsFillTheirRows) {
  EXPECT_THAT(CutWindows(Ticks("hhhh"), true, kPolicy, std::vector{3.f, 2.f, 0.5f, 0.5f}).windows,
              ElementsAre(Window{0, 2, 4}, Window{1, 3, 3}, Window{2, 2, 1}, Window{3, 1, 1}));
}

TEST(Windows, AreCutWhileTheTakeoverGoesOn) {
  const Cut during = CutWindows(Ticks("hhhhhh"), false, kPolicy);
  EXPECT_THAT(during.windows, ElementsAre(Window{0, 4}, Window{1, 4}));
  EXPECT_FALSE(during.takeover_ended);
  EXPECT_TRUE(CutWindows(Ticks("hhR"), false, kPolicy).takeover_ended);
}

TEST(Transitions, AreDiscountedByTheTicksThatRan) {
  EXPECT_THAT(
      Steps(Played("RppRnRp", Outcome::kSuccess)),
      ElementsAre(FieldsAre(0, 0, 0.125, 3), FieldsAre(3, 0, 0.25, 5), FieldsAre(5, 0.5, 0, -1)));
}

TEST(Transitions, BootstrapAtATimeoutButNotAtAFailure) {
  Episode episode = Played("RpRp", Outcome::kTimeout);
  EXPECT_THAT(Steps(episode), ElementsAre(FieldsAre(0, 0, 0.25, 2)));
  episode.end.features = {4, 0};
  EXPECT_THAT(Steps(episode).back(), FieldsAre(2, 0, 0.25, 4));
  episode.end.outcome = Outcome::kFailure;
  EXPECT_THAT(Steps(episode).back(), FieldsAre(2, 0, 0, -1));
}

TEST(Transitions, ATakeoverCostsTheChunkBeforeIt) {
  EXPECT_THAT(Steps(Played("Rphhh", Outcome::kSuccess)),
              ElementsAre(FieldsAre(0, 0, 0.125, 2), FieldsAre(2, 0, 0.25, 4),
                          FieldsAre(3, 0.5, 0, -1), FieldsAre(4, 1, 0, -1)));
}

TEST(Returns, LoseAShareToEachTickAndEachTakeoverEvenAfterAHold) {
  EXPECT_THAT(ReturnsOf(Played("Rnhp", Outcome::kSuccess), {.tick = 0.5f, .takeover = 0.25f}),
              ElementsAre(1. / 32, 0.25, 0.5, 1));
}

TEST(Transitions, NoneSpansAGap) {
  EXPECT_THAT(Steps(Played("Rp__Rp", Outcome::kFailure)), ElementsAre(FieldsAre(4, 0, 0, -1)));
}

}  // namespace
}  // namespace nudge::test
