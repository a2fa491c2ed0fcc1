#include "client/chunk_executor.h"

#include <cmath>
#include <numeric>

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

// Chunks of 8 rows, of which 4 run. One planned at tick t is 100t, 100t + 1, ...
class DelayedExecutorTest : public testing::Test {
 protected:
  // The action of each tick, or -1, when every chunk takes `latency` ticks to come.
  std::vector<float> Play(Delay delay, int latency, int ticks) {
    ChunkExecutor executor(policy_, delay);
    std::vector<float> actions;
    std::vector<std::pair<int, ChunkExecutor::Request>> asked;
    for (int tick = 0; tick < ticks; ++tick) {
      if (!asked.empty() && asked.back().first + latency == tick) {
        std::vector<float> chunk(8);
        std::iota(chunk.begin(), chunk.end(), 100.f * asked.back().first);
        EXPECT_TRUE(executor.Accept(asked.back().second, chunk));
      }
      if (auto request = executor.BeginTick(Control::kPolicy)) asked.emplace_back(tick, *request);
      const auto action = executor.NextAction();
      actions.push_back(action ? action->front() : -1);
    }
    for (const auto& [tick, request] : asked) {
      for (int i = 0; i < std::ssize(request.committed) && tick + i < ticks; ++i) {
        EXPECT_EQ(actions[tick + i], request.committed[i]);
      }
    }
    return actions;
  }

  const PolicySpec policy_ = {.action_names = {"a"}, .horizon = 8, .execute = 4};
};

TEST_F(DelayedExecutorTest, RunsTheCommittedRowsEvenIfTheChunkIsEarly) {
  EXPECT_THAT(Play({.ticks = 2}, 1, 10), ElementsAre(-1, 0, 1, 2, 3, 302, 303, 304, 305, 702));
}

TEST_F(DelayedExecutorTest, HoldsForALateChunkAndSkipsNoRow) {
  EXPECT_THAT(Play({.ticks = 1}, 2, 9), ElementsAre(-1, -1, 0, 1, 2, 3, -1, 501, 502));
}

TEST_F(DelayedExecutorTest, NeverHoldsOnceItHasEstimatedTheDelay) {
  EXPECT_THAT(Play({.estimate = true}, 4, 13),
              ElementsAre(-1, -1, -1, -1, 0, 1, 2, 3, 404, 405, 406, 407, 804));
}

TEST_F(DelayedExecutorTest, CommitsAtMostHalfTheHorizon) {
  EXPECT_THAT(Play({.estimate = true}, 5, 11),
              ElementsAre(-1, -1, -1, -1, -1, 0, 1, 2, 3, -1, 504));
  EXPECT_THAT(Thrown([&] { ChunkExecutor(policy_, {.ticks = 5}); }), testing::HasSubstr("0 to 4"));
}

TEST_F(DelayedExecutorTest, ForgetsOneSlowChunkAndCommitsNothingAfterATakeover) {
  ChunkExecutor executor(policy_, {.estimate = true});
  for (int chunk = 0; chunk < 9; ++chunk) {
    const auto request = executor.BeginTick(Control::kPolicy);
    EXPECT_THAT(request->committed, testing::IsEmpty());
    for (int tick = 0; tick < (chunk == 0 ? 3 : 1); ++tick) executor.NextAction();
    executor.Accept(*request, std::vector(8, 0.f));
    EXPECT_EQ(executor.delay(), chunk < 8 ? 3 : 1);
    executor.BeginTick(Control::kHuman);
  }
}

}  // namespace
}  // namespace nudge::test
