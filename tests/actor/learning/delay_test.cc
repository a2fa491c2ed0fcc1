#include <numeric>

#include "actor/learning/experience.h"
#include "actor/learning/transitions.h"
#include "tests/support/fixtures.h"

namespace nudge::test {
namespace {

using testing::Each;
using testing::ElementsAre;

// The last replan of the script was observed at tick 1.
Episode Delayed(const std::string& script) {
  Episode episode = {.ticks = Ticks(script),
                     .end = {.length = std::ssize(script), .outcome = Outcome::kSuccess}};
  episode.ticks[script.rfind('R')].replan->observation_tick = 1;
  return episode;
}

TEST(UnderDelay, ATransitionHoldsTheDrawAndCountsNoHeldTickAsDelay) {
  const Episode episode = Delayed("RppnnRp");
  const auto steps = MakeTransitions(episode, LinearPolicy().spec(), {.tick = 0.5f});
  ASSERT_EQ(steps.size(), 2);
  EXPECT_EQ(steps[0].delay, 0);
  EXPECT_EQ(steps[1].delay, 2);
  EXPECT_THAT(steps[1].noise, Each(episode.ticks[5].replan->draw[0]));
}

TEST(UnderDelay, AnInterruptedChunkIsTaughtTheCorrectionOnTheRowsThatRun) {
  Episode episode = Delayed("RppRh");
  episode.targets.push_back({4, Control::kHuman, 1, {4, 0}, std::vector<float>(8)});
  std::iota(episode.targets[0].noise.begin(), episode.targets[0].noise.end(), 1.f);
  Experience experience(LinearPolicy().spec(), {});
  experience.AddEpisode(episode);
  EXPECT_THAT(std::span(experience.corrections().noise).subspan(4), ElementsAre(1, 2, 3, 4));
}

}  // namespace
}  // namespace nudge::test
