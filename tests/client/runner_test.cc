#include "client/runner.h"

#include <atomic>
#include <semaphore>

#include "policy/runtime.h"
#include "tests/support/rig.h"

namespace nudge::test {
namespace {

using testing::HasSubstr;

// The linear policy, but each replan waits at a gate that the test opens.
class GatedRuntime : public Runtime {
 public:
  absl::StatusOr<Encoding> Encode(std::span<const Observation> observations,
                                  const std::string& /*instruction*/) const override {
    ++entered;
    gate.acquire();
    if (broken) return absl::UnavailableError("the worker is down");
    Encoding encoding = {Eigen::Map<const Matrix>(observations[0].state.data(), 1, 2)};
    encoding.field = std::make_unique<Field>(encoding.features);
    return encoding;
  }

  mutable std::counting_semaphore<> gate{0};
  mutable std::atomic<int> entered = 0;
  std::atomic<bool> broken = false;

 private:
  struct Field : VelocityField {
    explicit Field(const Matrix& state) : goal(state.replicate(1, 4)) {}
    absl::StatusOr<Matrix> Velocity(std::span<const int>, const Matrix& x, float) override {
      return Matrix(goal - x);
    }
    Matrix goal;
  };
};

class RunnerTest : public Rig {
 protected:
  RunnerTest() { robot_.BeginEpisode(); }
  ~RunnerTest() override { runtime_->gate.release(100); }

  // One tick in the state {at, at}. Gives the policy's first action, if there is one.
  std::optional<float> Step(float at = 0, Control control = Control::kPolicy) {
    const Observation seen = {{at, at}};
    const auto action = runner_.Act(seen, control);
    robot_.Step(seen, action.value_or(seen.state),
                action || control != Control::kPolicy ? control : Control::kNeither,
                {.capture_ns = ticks_++ * kTickNs});
    return action ? std::optional(action->front()) : std::nullopt;
  }

  // Lets replans through, and holds until there is an action.
  float Resume(int replans, float at = 0) {
    runtime_->gate.release(replans);
    std::optional<float> action;
    EXPECT_TRUE(Eventually([&] { return (action = Step(at)).has_value(); }));
    return action.value_or(0);
  }

  std::shared_ptr<GatedRuntime> runtime_ = std::make_shared<GatedRuntime>();
  Robot robot_ = Connect();
  Policy policy_ = Policy::CreateUnchecked(robot_.bundle(), runtime_);
  Runner runner_{robot_, policy_, {.background = true}};
  int ticks_ = 0;
};

TEST_F(RunnerTest, HoldsForALateChunkAndThenPlansAheadWhileItMoves) {
  EXPECT_FALSE(Step());
  EXPECT_FALSE(Step());
  Resume(1);
  EXPECT_EQ(runner_.status().delay, 2);
  EXPECT_TRUE(Step());  // the second replan is at the gate
  EXPECT_FALSE(Step());
  Resume(1);
  EXPECT_EQ(runner_.status().chunks, 2);
  EXPECT_EQ(runner_.status().fallbacks, 0);
  EXPECT_EQ(runner_.status().held_ticks, ticks_ - 3);
}

TEST_F(RunnerTest, NeverRunsAChunkFromBeforeATakeoverOrAnEarlierEpisode) {
  Step(-100);
  ASSERT_TRUE(Eventually([&] { return runtime_->entered == 1; }));
  Step(0, Control::kHuman);
  Step(-100);
  runtime_->gate.release();
  ASSERT_TRUE(Eventually([&] { return runtime_->entered == 2; }));
  robot_.BeginEpisode();
  EXPECT_GT(Resume(2, 100), 50);
  EXPECT_EQ(runner_.status().chunks, 1);
}

TEST_F(RunnerTest, ThrowsAFailedReplanOnceAndStartsAfresh) {
  runtime_->broken = true;
  EXPECT_THAT(Thrown([&] { Resume(1); }), HasSubstr("the worker is down"));
  runtime_->broken = false;
  EXPECT_GT(Resume(1, 100), 50);
}

TEST_F(RunnerTest, WithABoundedWaitItStillPlansOnlyWhenAChunkHasRunOut) {
  Runner runner(robot_, policy_, {.max_wait = Seconds(0.001)});
  const auto acts = [&] { return runner.Act(Observation{{0, 0}}, Control::kPolicy).has_value(); };
  EXPECT_FALSE(acts());
  EXPECT_FALSE(acts());
  runtime_->gate.release();
  ASSERT_TRUE(Eventually(acts));
  for (int row = 1; row < policy_.spec().execute; ++row) EXPECT_TRUE(acts());
  EXPECT_EQ(runtime_->entered, 1);
  EXPECT_EQ(runner.status().delay, 0);
  runtime_->gate.release();
}

TEST_F(RunnerTest, AnExecutorThatKnowsItsRobotCarriesNothingAcrossEpisodes) {
  ChunkExecutor executor(robot_);
  const std::vector<float> chunk(policy_.spec().chunk_size());
  const auto request = executor.BeginTick(Control::kPolicy);
  ASSERT_TRUE(executor.Accept(*request, chunk));
  robot_.BeginEpisode();
  EXPECT_FALSE(executor.NextAction());
  const auto late = executor.BeginTick(Control::kPolicy);
  robot_.BeginEpisode();
  EXPECT_FALSE(executor.Accept(*late, chunk));
}

TEST_F(RunnerTest, RefusesOptionsOutOfRange) {
  EXPECT_THAT(Thrown([&] { Runner(robot_, policy_, {.delay = 3}); }), HasSubstr("from 0 to 2"));
  EXPECT_THAT(Thrown([&] { Runner(robot_, policy_, {.prefix = {.max_gap = 0}}); }),
              HasSubstr("max_gap"));
}

}  // namespace
}  // namespace nudge::test
