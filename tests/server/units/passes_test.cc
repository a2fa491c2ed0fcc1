#include "server/pipeline/passes.h"

#include "tests/support/fixtures.h"

namespace nudge::test {
namespace {

TEST(Passes, TheTicksThatWaitFallSteadilyThroughThemAll) {
  constexpr int kLength = 110;
  for (const int human_ticks : {0, 40, 100, 200, 300}) {
    std::int64_t before = kLength;
    for (int pass = 0; pass == 0 || HasPassAfter(pass - 1, human_ticks); ++pass) {
      for (int left = kLength; left > 0; --left) {
        const std::int64_t now = TicksLeftInPasses(kLength, human_ticks, pass, left);
        ASSERT_THAT(before - now, testing::AnyOf(0, 1)) << human_ticks << ", pass " << pass;
        before = now;
      }
    }
    EXPECT_EQ(before, 1);
  }
}

}  // namespace
}  // namespace nudge::test
