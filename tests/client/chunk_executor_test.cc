#include "client/chunk_executor.h"

#include <cmath>

#include "tests/support/rig.h"

namespace nudge::test {
namespace {

using testing::ElementsAre;

class ChunkExecutorTest : public testing::Test {
 protected:
  // The action of each tick of Ticks' script, or -1. A chunk planned at tick t is 10t, 10t + 1, ...
  std::vector<float> Play(const std::string& script) {
    std::vector<float> actions;
    for (const Tick& tick : Ticks(script)) {
      if (const auto request = executor_.BeginTick(tick.control)) {
        const float first = 10 * static_cast<float>(tick.index);
        EXPECT_TRUE(
            executor_.Accept(*request, std::vector{first, first + 1, first + 2, first + 3}));
      }
      const auto action = executor_.NextAction();
      actions.push_back(action ? action->front() : -1);
    }
    return actions;
  }

  ChunkExecutor executor_{{.action_names = {"a"}, .horizon = 4, .execute = 3}};
  const std::vector<float> chunk_ = {1, 2, 3, 4};
};

TEST_F(ChunkExecutorTest, ReplansAfterTheExecutedRows) {
  EXPECT_THAT(Play("ppppp"), ElementsAre(0, 1, 2, 30, 31));
}

TEST_F(ChunkExecutorTest, DropsTheChunkAtATakeoverAndReplansAtHandBack) {
  EXPECT_THAT(Play("phhpnp"), ElementsAre(0, -1, -1, 30, -1, 50));
}

TEST_F(ChunkExecutorTest, CarriesNothingAcrossEpisodes) {
  Play("pppp");
  executor_.BeginEpisode();
  EXPECT_THAT(Play("pp"), ElementsAre(0, 1));
}

TEST_F(ChunkExecutorTest, WaitsForALateChunkAndAsksOnlyOnce) {
  const auto request = executor_.BeginTick(Control::kPolicy);
  EXPECT_FALSE(executor_.NextAction());
  EXPECT_FALSE(executor_.BeginTick(Control::kPolicy));
  EXPECT_TRUE(executor_.Accept(*request, chunk_));
  EXPECT_EQ(executor_.NextAction()->front(), 1);
}

TEST_F(ChunkExecutorTest, IgnoresAChunkPlannedBeforeATakeover) {
  const auto stale = executor_.BeginTick(Control::kPolicy);
  executor_.BeginTick(Control::kHuman);
  EXPECT_TRUE(executor_.BeginTick(Control::kPolicy));
  EXPECT_FALSE(executor_.Accept(*stale, chunk_));
  EXPECT_FALSE(executor_.NextAction());
}

TEST_F(ChunkExecutorTest, NeverYieldsAChunkThatIsNotFinite) {
  const auto request = executor_.BeginTick(Control::kPolicy);
  EXPECT_THAT(Thrown([&] { executor_.Accept(*request, std::vector<float>{1, NAN, 3, 4}); }),
              testing::HasSubstr("is nan"));
  EXPECT_FALSE(executor_.NextAction());
  EXPECT_TRUE(executor_.BeginTick(Control::kPolicy));
}

}  // namespace
}  // namespace nudge::test
