#include "actor/learning/transitions.h"

#include "actor/learning/experience.h"
#include "tests/support/fixtures.h"

namespace nudge::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::IsEmpty;

// With a target for each tick of a takeover.
Episode Played(const std::string& script, Outcome outcome = Outcome::kSuccess) {
  Episode episode = {.ticks = Ticks(script),
                     .end = {.length = std::ssize(script), .outcome = outcome}};
  for (const Tick& tick : episode.ticks) {
    if (tick.control != Control::kHuman) continue;
    episode.targets.push_back(
        {tick.index, tick.control, 1, tick.observation.state, std::vector(8, 1.f)});
  }
  return episode;
}

class TransitionsTest : public testing::Test {
 protected:
  // Each as (its first tick, its length, its reward, whether a takeover came next).
  std::vector<std::tuple<int, int, float, bool>> Steps(const Episode& episode) const {
    std::vector<std::tuple<int, int, float, bool>> steps;
    for (const Transition& step : MakeTransitions(episode, policy_)) {
      steps.emplace_back(step.features[0], step.ticks, step.reward, step.interrupted);
    }
    return steps;
  }

  const PolicySpec policy_ = {.action_names = {"a", "b"},
                              .control_hz = 4,
                              .horizon = 4,
                              .execute = 2,
                              .noise_width = 2,
                              .feature_size = 2};
};

TEST_F(TransitionsTest, EachLastsUntilTheNextThroughHoldsAndGaps) {
  EXPECT_THAT(
      Steps(Played("RppRn__Rp")),
      ElementsAre(FieldsAre(0, 3, 0, false), FieldsAre(3, 4, 0, false), FieldsAre(7, 2, 1, false)));
}

TEST_F(TransitionsTest, ATakeoverInterruptsTheChunkBeforeItAndIsCutIntoChunks) {
  EXPECT_THAT(
      Steps(Played("Rnhhh")),
      ElementsAre(FieldsAre(0, 2, 0, true), FieldsAre(2, 2, 0, false), FieldsAre(4, 1, 1, false)));
}

TEST_F(TransitionsTest, OnlyATimeoutHasAValueAfterItsEnd) {
  Episode episode = Played("Rp", Outcome::kTimeout);
  episode.end.features = {2, 0};
  EXPECT_THAT(Steps(episode).back(), FieldsAre(2, 0, 0, false));
  episode.end.outcome = Outcome::kFailure;
  EXPECT_THAT(Steps(episode), ElementsAre(FieldsAre(0, 2, 0, false)));
}

TEST_F(TransitionsTest, ExplorationIsReadFromTheRowThatNoDelayReplaces) {
  Episode episode = Played("Rp");
  episode.ticks[0].replan->noise = {9, 9, 9, 9, 1, 0.25f, 1, 0.25f};
  const Transition step = MakeTransitions(episode, policy_).at(0);
  EXPECT_THAT(step.noise, Each(0.5f));
  EXPECT_THAT(step.exploration, ElementsAre(0.5f, -0.25f));
  EXPECT_THAT(step.action, ElementsAre(0.5f, 0, 1, 0));
}

TEST_F(TransitionsTest, ADrawFromThePriorIsNotImitated) {
  Episode episode = Played("Rp");
  episode.ran_prior = true;
  EXPECT_THAT(MakeTransitions(episode, policy_).at(0).noise, IsEmpty());
}

TEST_F(TransitionsTest, TheSecondBeforeATakeoverIsNoExampleAndAnAbortedEpisodeIsNotJudged) {
  Experience experience(policy_, {});
  for (const Outcome outcome : {Outcome::kAborted, Outcome::kSuccess}) {
    const Episode episode = Played("RpRpRphRp", outcome);
    experience.AddCorrection(episode.targets.at(0));
    experience.AddEpisode(episode);
  }
  EXPECT_THAT(experience.replay().weight, ElementsAre(1, 0, 0, 0, 1));
  EXPECT_THAT(experience.corrections().transition, ElementsAre(-1, 3));
}

}  // namespace
}  // namespace nudge::test
