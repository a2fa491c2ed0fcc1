#include "server/pipeline/windows.h"

#include "tests/support/fixtures.h"

namespace nudge::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

const PolicySpec kPolicy = {.horizon = 4, .execute = 2};

std::vector<Window> Windows(const std::string& script, bool complete = true) {
  return CutWindows(Ticks(script), complete, kPolicy).windows;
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

}  // namespace
}  // namespace nudge::test
