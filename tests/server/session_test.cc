#include "domain/file.h"
#include "domain/target.h"
#include "tests/support/rig.h"

namespace nudge::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class SessionTest : public Rig {
 protected:
  SessionStatus Teach(Robot& robot, float wanted, const std::string& task = "reach") {
    Play(robot, std::string(16, 'h'), Outcome::kSuccess, wanted);
    robot.Sync();
    return Admin().Wait(task);
  }
};

TEST_F(SessionTest, ACorrectionReachesEveryRobotOfItsTaskAndNoOther) {
  Admin().StartSession({"push", "linear"});
  Robot teacher = Connect();
  Robot peer = Connect();
  Robot stranger = Connect("push");
  EXPECT_NEAR(MeanAction(peer), 0, 0.1);
  const SessionStatus status = Teach(teacher, 1);
  Teach(stranger, -1, "push");
  EXPECT_EQ(status.phase, "sft");
  EXPECT_EQ(status.targets, 16);
  EXPECT_EQ(status.pending, 0);
  EXPECT_THAT(status.robots, ElementsAre("arm", "arm"));

  Robot latecomer = Connect();
  EXPECT_NEAR(MeanAction(peer), 1, kShrinkage);
  EXPECT_NEAR(MeanAction(latecomer), 1, kShrinkage);
  EXPECT_NEAR(MeanAction(stranger), -1, kShrinkage);
  peer.Close();
  teacher.Close();
  EXPECT_TRUE(Eventually([&] { return Admin().Status("reach").robots.size() == 1; }));
}

TEST_F(SessionTest, ATakeoverIsLearnedBeforeItsEpisodeEnds) {
  Robot robot = Connect();
  robot.BeginEpisode();
  for (const Tick& tick : Ticks("hhhn")) {
    robot.Step({{0, 0}}, std::vector(2, 1.f), tick.control, {.capture_ns = tick.capture_ns});
  }
  robot.Sync();
  EXPECT_EQ(Admin().Wait("reach").latest_version, 1);
  Robot peer = Connect();
  EXPECT_NEAR(MeanAction(peer), 1, kShrinkage);
}

TEST_F(SessionTest, QLearningFavoursWhatSucceededAndNewCorrectionsBringSftBack) {
  Robot robot = Connect();
  Robot peer = Connect();
  const auto learned_by = [&](const std::string& phase) {
    robot.Sync();
    EXPECT_TRUE(Eventually([&] { return Admin().Status("reach").phase == phase; })) << phase;
    Admin().Pin("reach", Admin().Wait("reach").latest_version);
    return MeanAction(peer);
  };

  const auto correct_both_ways = [&] {
    Play(robot, std::string(16, 'h'), Outcome::kSuccess, 1);
    Play(robot, std::string(16, 'h'), Outcome::kFailure, -1);
  };

  // SFT averages opposite corrections, whatever came of them, until there are 64 chunks.
  for (int i = 0; i < 3; ++i) correct_both_ways();
  EXPECT_NEAR(learned_by("sft"), 0, 0.2);
  correct_both_ways();
  const float favoured = learned_by("q-learning");
  EXPECT_GT(favoured, 0.22);

  // The episode goes on, so there is no reward to learn from yet.
  robot.BeginEpisode();
  for (const Tick& tick : Ticks("hhhhhhhhpppp")) {
    robot.Step({{0, 0}}, std::vector(2, -1.f), tick.control, {.capture_ns = tick.capture_ns});
  }
  EXPECT_LT(learned_by("sft"), favoured - 0.2);
}

TEST_F(SessionTest, RobotsExploreOnlyWhileEpisodesFailAndNobodyCorrectsThem) {
  Robot robot = Connect();
  const auto explores = [&] {
    robot.Sync();
    Admin().Wait("reach");
    robot.Sync();
    robot.BeginEpisode();
    const Replan replan = robot.BeginReplan()(std::vector(2, 0.f));
    robot.EndEpisode(Outcome::kAborted);
    return replan.noise != replan.draw;
  };
  const auto fail = [&](int episodes) {
    for (int i = 0; i < episodes; ++i) Play(robot, "Rp", Outcome::kFailure);
  };
  // Version 0 never explores, so it gets enough failures that another one is chosen.
  fail(10);
  const std::int64_t learned = Teach(robot, 1).latest_version;
  EXPECT_FALSE(explores());
  fail(5);
  EXPECT_TRUE(explores());
  Admin().Pin("reach", learned);
  EXPECT_FALSE(explores());
  Admin().Unpin("reach");
  EXPECT_TRUE(explores());
  Admin().StopSession("reach");
  EXPECT_FALSE(explores());
  Admin().StartSession({.task = "reach", .schedule = Schedule::kCorrections});
  EXPECT_FALSE(explores());
  Admin().Evaluate({"reach", {learned}, 3});
  EXPECT_FALSE(explores());
}

TEST_F(SessionTest, OutsideASessionEpisodesAreStoredAndLearnedLater) {
  Admin().StopSession("reach");
  Robot robot = Connect();
  EXPECT_FALSE(robot.status().session_running);
  EXPECT_THAT(Thrown([&] { Teach(robot, 1); }), HasSubstr("but no session"));
  EXPECT_EQ(Admin().Status("reach").ticks, 16);
  EXPECT_EQ(Admin().Status("reach").latest_version, 0);
  Admin().StartSession({"reach"});
  Admin().Wait("reach");
  EXPECT_NEAR(MeanAction(robot), 1, kShrinkage);
}

TEST_F(SessionTest, AfterASessionRobotsRunThePinnedElseTheDeployedVersion) {
  Robot robot = Connect();
  const auto learned = Teach(robot, 1).latest_version;
  EXPECT_EQ(Admin().StopSession("reach").running_version, 0);

  Admin().StartSession({"reach"});
  Admin().Evaluate({"reach", {learned}, 5});
  robot.Sync();
  for (int i = 0; i < 5; ++i) Play(robot, "RpRp");
  robot.Sync();
  EXPECT_EQ(Admin().StopSession("reach").running_version, learned);
  EXPECT_THAT(Admin().Pull("reach").reason, HasSubstr("unaided in 5 of its 5 episodes"));
  EXPECT_NEAR(MeanAction(robot), 1, kShrinkage);

  EXPECT_TRUE(Admin().Pin("reach", 0).pinned);
  EXPECT_NEAR(MeanAction(robot), 0, 0.1);
  EXPECT_EQ(Admin().Unpin("reach").running_version, learned);
}

TEST_F(SessionTest, AVersionThatIsWildOnHeldOutCorrectionsIsWithheld) {
  // At one state, the held-out window asks for what zero noise gives and most others for 2.7.
  Admin().StopSession("reach");
  Robot robot = Connect();
  robot.BeginEpisode();
  for (const Tick& tick : Ticks(std::string(15, 'h') + 'n' + std::string(60, 'h'))) {
    const bool held_out = tick.index >= kHeldOutPhase && tick.index < 15;
    robot.Step({{0, 0}}, std::vector(2, held_out ? 0 : 2.7f), tick.control,
               {.capture_ns = tick.capture_ns});
  }
  robot.EndEpisode(Outcome::kFailure);
  robot.Sync();
  Admin().StartSession({"reach"});
  EXPECT_EQ(Admin().Wait("reach").latest_version, 0);
  EXPECT_THAT(ReadFile(folder_ / "server.log").value(), HasSubstr("withheld a version"));
}

TEST_F(SessionTest, ADiscardedEpisodeStopsInfluencingTheActor) {
  Robot robot = Connect();
  Teach(robot, 1);
  Teach(robot, -1);
  const auto episodes = Admin().ListEpisodes("reach");
  const auto after = [&](int episode, bool discard) {
    Admin().Discard("reach", episodes.at(episode).id.substr(0, 12), discard);
    Admin().Pin("reach", Admin().Wait("reach").latest_version);
    return MeanAction(robot);
  };
  EXPECT_NEAR(after(1, true), 1, kShrinkage);
  EXPECT_NEAR(after(0, true), 0, 0.1);
  EXPECT_NEAR(after(1, false), -1, kShrinkage);
}

TEST_F(SessionTest, ADiscardOutsideASessionRetrainsTheLatest) {
  Robot robot = Connect();
  Teach(robot, 1);
  const auto spoilt = Teach(robot, -1).latest_version;
  Admin().StopSession("reach");
  Admin().Discard("reach", Admin().ListEpisodes("reach").at(1).id);
  const auto clean = Admin().Pull("reach", {}, {}, true).version;
  EXPECT_GT(clean, spoilt);
  EXPECT_EQ(Admin().Wait("reach").phase, "stopped");
  EXPECT_THAT(Admin().Pull("reach", spoilt).reason, HasSubstr("since discarded"));
  EXPECT_EQ(Admin().Pull("reach", clean).reason, "it was asked for");
  Admin().Pin("reach", clean);
  EXPECT_NEAR(MeanAction(robot), 1, kShrinkage);
}

TEST_F(SessionTest, WhileLearningIsPausedAPullSaysThatTheLatestSawADiscardedEpisode) {
  Robot robot = Connect();
  Teach(robot, 1);
  Admin().Evaluate({.task = "reach"});
  Admin().Discard("reach", Admin().ListEpisodes("reach").at(0).id);
  EXPECT_EQ(Admin().Pull("reach").version, 0);
  EXPECT_THAT(Admin().Pull("reach", {}, {}, true).reason, HasSubstr("since discarded"));
}

TEST_F(SessionTest, AnUnreachableCorrectionIsKeptAndCounted) {
  Robot robot = Connect();
  const SessionStatus status = Teach(robot, 50);
  EXPECT_EQ(status.targets, 16);
  EXPECT_EQ(status.unreachable, 16);
}

TEST_F(SessionTest, MistakenRequestsNameTheCause) {
  const Operator admin = Admin();
  EXPECT_THAT(Thrown([&] { admin.StartSession({"new", "pi0"}); }),
              HasSubstr("unknown policy 'pi0'; this server has: linear, other"));
  EXPECT_THAT(Thrown([&] { admin.StartSession({"reach", "linear"}); }), HasSubstr("already has"));
  EXPECT_THAT(Thrown([&] { admin.StartSession({"reach", "other"}); }), HasSubstr("not 'other'"));
  EXPECT_THAT(Thrown([&] { admin.Status("new"); }), HasSubstr("unknown task 'new'"));
  EXPECT_THAT(Thrown([&] { admin.Pin("reach", 7); }), HasSubstr("no version 7"));
  EXPECT_THAT(Thrown([&] { admin.Pull("reach", 7); }), HasSubstr("no version 7"));
  EXPECT_THAT(Thrown([&] { admin.Discard("reach", "ab"); }), HasSubstr("has 0 episodes"));
  EXPECT_EQ(admin.ListSessions().size(), 1);
}

}  // namespace
}  // namespace nudge::test
