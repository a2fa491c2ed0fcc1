#include <cmath>
#include <mutex>

#include "tests/support/rig.h"

namespace nudge::test {
namespace {

using testing::HasSubstr;
using RobotTest = Rig;

const std::vector<float> kPair = {0, 0};

TEST_F(RobotTest, IsToldOfAnUnknownTaskOrAnotherPolicy) {
  EXPECT_THAT(Thrown([&] { Connect("stack"); }), HasSubstr("unknown task 'stack'"));
  RobotOptions options = Options();
  options.policy = folder_ / "other";
  EXPECT_THAT(Thrown([&] { Robot(address_, options); }), HasSubstr("has fingerprint"));
  EXPECT_TRUE(Connect().status().connected);
}

TEST_F(RobotTest, IsToldWhenThereIsNoServer) {
  server_.reset();
  RobotOptions options = Options();
  options.connect_timeout = Seconds(0.2);
  EXPECT_THAT(Thrown([&] { Robot(address_, options); }), HasSubstr("nudge-server is running"));
  EXPECT_THAT(Thrown([&] { Admin().ListSessions(); }), HasSubstr("cannot reach a server"));
}

TEST_F(RobotTest, ARefusedCallLeavesTheEpisodeWhole) {
  Robot robot = Connect();
  EXPECT_THAT(Thrown([&] { robot.Noise(kPair); }), HasSubstr("no episode is open"));
  robot.BeginEpisode();
  robot.Step({kPair}, kPair, Control::kHuman);
  EXPECT_THAT(Thrown([&] { robot.Step({{0, 0, 0}}, kPair, Control::kHuman); }),
              HasSubstr("state has 3 values"));
  EXPECT_THAT(Thrown([&] { robot.Step({kPair}, std::vector{0, INFINITY}, Control::kHuman); }),
              HasSubstr("action[1] is inf"));
  EXPECT_THAT(Thrown([&] { robot.Noise(std::vector{NAN, 0.f}); }), HasSubstr("features[0] is nan"));
  robot.Step({kPair}, kPair, Control::kHuman);
  robot.Close();
  const SessionStatus status = Admin().Wait("reach");
  EXPECT_EQ(status.ticks, 2);
  EXPECT_EQ(status.missing_ticks, 0);
  EXPECT_EQ(Admin().ListEpisodes("reach").at(0).outcome, "aborted");
}

TEST_F(RobotTest, AnEpisodeAtTenTimesTheRateIsKeptAndWarnedOfButTeachesNothing) {
  Robot robot = Connect();
  robot.BeginEpisode();
  for (int i = 0; i < 10; ++i) {
    robot.Step({kPair}, std::vector(2, 1.f), Control::kHuman, {.capture_ns = i * kTickNs / 10});
  }
  EXPECT_THAT(robot.status().problem, HasSubstr("100 Hz but policy 'linear' runs at 10 Hz"));
  robot.EndEpisode(Outcome::kSuccess);
  robot.Sync();
  EXPECT_EQ(Admin().Wait("reach").phase, "collecting");
  EXPECT_EQ(Admin().Status("reach").pedal.wrong_rate, 10);
  EXPECT_FALSE(Admin().ListEpisodes("reach").at(0).discarded);
}

TEST_F(RobotTest, AdoptsAVersionOnlyAtAnEpisodesStart) {
  Robot watcher = Connect();
  watcher.BeginEpisode();
  Robot teacher = Connect();
  Play(teacher, "hhhh");
  ASSERT_TRUE(Eventually([&] { return watcher.status().next_version > 0; }));
  EXPECT_EQ(watcher.status().version, 0);
  watcher.BeginEpisode();
  EXPECT_GT(watcher.status().version, 0);
}

TEST_F(RobotTest, WorksThroughAnOutageAndSaysSo) {
  std::mutex mutex;
  std::string told;
  RobotOptions options = Options();
  options.notify = [&](const std::string& line) {
    const std::lock_guard lock(mutex);
    told += line;
  };
  Robot robot(address_, options);
  server_.reset();
  Play(robot, "RpRphhhh");
  EXPECT_THAT(Thrown([&] { robot.Sync(Seconds(0.1)); }), HasSubstr("9 records unsent"));
  StartServer();
  robot.Close();
  EXPECT_EQ(Admin().Status("reach").ticks, 8);
  EXPECT_THAT(told, testing::AllOf(HasSubstr("lost the server"), HasSubstr(" again")));
}

TEST_F(RobotTest, AFullBacklogDropsCorrectionsLastAndStatesTheGap) {
  server_.reset();
  RobotOptions options = Options();
  options.connect_timeout = Seconds(0);
  options.backlog_bytes = 20 * SizeOf(Ticks("p")[0]);
  Robot robot(address_, options);
  Play(robot, std::string(30, 'n') + "hhhhhnn");
  StartServer();
  robot.Close();
  EXPECT_EQ(robot.status().lost_ticks, 22);
  EXPECT_EQ(Admin().Status("reach").missing_ticks, 22);
  EXPECT_EQ(Admin().Status("reach").human_ticks, 5);
}

}  // namespace
}  // namespace nudge::test
