#include <atomic>
#include <thread>

#include "storage/connection.h"
#include "tests/support/rig.h"

namespace nudge::test {
namespace {

using CrashTest = Rig;

TEST_F(CrashTest, AfterSigkillInMidStreamEveryTickIsThereExactlyOnce) {
  constexpr int kLength = 20;
  std::atomic<int> episodes = 0;
  {
    // Two robots of one name. Each tick's state holds its own serial number.
    const auto stream = [&](const std::stop_token& stop, Robot robot) {
      while (!stop.stop_requested()) {
        // Limit the backlog, so that a server that restarts slowly can catch up.
        Eventually([&] { return stop.stop_requested() || robot.status().unacknowledged < 100; });
        const int episode = episodes++;
        robot.BeginEpisode();
        for (int i = 0; i < kLength; ++i) {
          const std::vector<float> state = {static_cast<float>(episode * kLength + i), 0};
          robot.Step({state}, std::vector(2, 0.f), i < 2 ? Control::kHuman : Control::kNeither,
                     {.capture_ns = i * kTickNs});
          std::this_thread::sleep_for(std::chrono::microseconds(300));  // the robot's pace
        }
        robot.EndEpisode(Outcome::kSuccess);
      }
    };
    const std::jthread first(stream, Connect());
    const std::jthread second(stream, Connect());
    for (int kill = 0; kill < 4; ++kill) {
      const auto before = Admin().Status("reach").ticks;
      ASSERT_TRUE(Eventually([&] { return Admin().Status("reach").ticks > before + 100; }));
      server_->Stop(SIGKILL);
      StartServer();
    }
  }
  const SessionStatus status = Admin().Wait("reach");
  EXPECT_EQ(status.episodes, episodes);
  EXPECT_EQ(status.ticks, episodes * kLength);
  EXPECT_EQ(status.targets, episodes * 2);

  const auto sql =
      storage::Connection::Open(folder_ / "data/nudge.db", storage::Connection::Access::kRead)
          .value();
  std::vector<int> copies(episodes * kLength);
  ASSERT_OK(sql->ForEach("SELECT state FROM ticks", {}, [&](storage::Row& row) {
    ++copies.at(static_cast<int>(row.Floats()[0]));
  }));
  EXPECT_THAT(copies, testing::Each(1));
  EXPECT_EQ(sql->One("PRAGMA integrity_check", {}, [](auto& row) { return row.Bytes(); }).value(),
            "ok");
}

TEST_F(CrashTest, ARestartCarriesOnWithTheSessionAndTheTrainedActor) {
  Robot robot = Connect();
  Play(robot, std::string(16, 'h'));
  robot.Sync();
  const SessionStatus before = Admin().Wait("reach");
  server_->Stop(SIGKILL);
  StartServer();
  EXPECT_EQ(Admin().Wait("reach").latest_version, before.latest_version);
  Robot latecomer = Connect();
  EXPECT_TRUE(latecomer.status().session_running);
  EXPECT_NEAR(MeanAction(latecomer), 1, kShrinkage);

  // A session that learns only from reward must keep what was learned before the crash.
  Admin().StopSession("reach");
  Admin().StartSession({.task = "reach", .schedule = Schedule::kReward});
  latecomer.Sync();
  Play(latecomer, std::string(80, 'R'));
  latecomer.Sync();
  EXPECT_EQ(Admin().Wait("reach").phase, "q-learning");
  Admin().Pin("reach", Admin().Status("reach").latest_version);
  EXPECT_NEAR(MeanAction(latecomer), 1, 0.2);
}

TEST_F(CrashTest, SigintAndSigtermStopItCleanlyWithRobotsConnected) {
  for (const int signal : {SIGINT, SIGTERM}) {
    Robot robot = Connect();
    Play(robot, std::string(400, 'h'));
    robot.Sync();
    EXPECT_EQ(server_->Stop(signal), 0);
    EXPECT_FALSE(std::filesystem::exists(folder_ / "data/nudge.db-wal"));
    StartServer();
  }
  EXPECT_EQ(Admin().Status("reach").human_ticks, 800);
}

TEST_F(CrashTest, ATaskWhosePolicyIsGoneStopsNoOther) {
  Admin().StartSession({"push", "other"});
  server_.reset();
  Edit(folder_ / "other/policy.json", R"("execute": 2)", R"("execute": 3)");
  StartServer();
  EXPECT_THAT(Admin().Status("push").problem, testing::HasSubstr("needs policy 'other'"));
  EXPECT_TRUE(Connect().status().connected);
}

}  // namespace
}  // namespace nudge::test
