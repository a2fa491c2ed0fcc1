// A robot whose token is revoked, on a real server with TLS and tokens.
#include <cstdlib>

#include "tests/support/rig.h"
#include "transport/issuing.h"

namespace nudge::test {
namespace {

using testing::HasSubstr;

class RefusedTokenTest : public Rig {
 protected:
  void SetUp() override {
    ASSERT_OK(CreateAccess(access_, {}, {kOperator, kArm}, folder_ / ""));
    StartServer({"--access", access_.path});
  }

  void TearDown() override { unsetenv("NUDGE_CREDENTIALS"); }

  void Become(const Holder& holder) {
    setenv("NUDGE_CREDENTIALS", CredentialsFile(folder_ / "", holder).c_str(), 1);
  }

  // Three takeover ticks and the episode's end come after the server has refused the robot.
  void LoseTheTokenInMidEpisode(Robot& robot) {
    robot.BeginEpisode();
    ASSERT_OK(RevokeToken(access_, kArm.name));
    ASSERT_TRUE(
        Eventually([&] { return robot.status().problem.find("revoked") != std::string::npos; }));
    for (const Tick& tick : Ticks("hhh")) {
      robot.Step(tick.observation, tick.action, tick.control, {.capture_ns = tick.capture_ns});
    }
    robot.EndEpisode(Outcome::kSuccess);
  }

  void ReplaceTheToken() {
    std::filesystem::remove(CredentialsFile(folder_ / "", kArm));
    ASSERT_OK(IssueTokens(access_, {kArm}, folder_ / ""));
  }

  inline static const Holder kOperator = {.name = "ada", .role = Role::kOperator};
  inline static const Holder kArm = {.name = "arm", .role = Role::kRobot};
  const AccessFolder access_ = {folder_ / "access"};
};

TEST_F(RefusedTokenTest, ARobotKeepsItsTicksAndSendsThemOnceItHasANewToken) {
  Become(kOperator);
  Operator admin = Admin();
  Become(kArm);
  Robot robot = Connect();
  LoseTheTokenInMidEpisode(robot);
  EXPECT_THAT(Thrown([&] { robot.BeginEpisode(); }), HasSubstr("revoked"));
  EXPECT_EQ(admin.Status("reach").ticks, 0);

  ReplaceTheToken();
  ASSERT_TRUE(Eventually([&] { return robot.status().connected; }));
  robot.Close();
  EXPECT_EQ(robot.status().lost_ticks, 0);
  EXPECT_EQ(admin.Status("reach").human_ticks, 3);
  EXPECT_EQ(admin.ListEpisodes("reach").at(0).outcome, "success");
}

TEST_F(RefusedTokenTest, WhatItLeftArrivesWithTheNextRobotThatIsLetIn) {
  Become(kOperator);
  Operator admin = Admin();
  Become(kArm);
  RobotOptions options = Options();
  options.close_timeout = Seconds(0.05);
  {
    Robot robot(address_, options);
    LoseTheTokenInMidEpisode(robot);
    EXPECT_THAT(Thrown([&] { robot.Close(); }), HasSubstr("4 records unsent, which are kept"));
  }
  EXPECT_THAT(Thrown([&] { Connect(); }), HasSubstr("revoked"));
  EXPECT_EQ(admin.Status("reach").ticks, 0);

  ReplaceTheToken();
  Connect().Close();
  EXPECT_EQ(admin.Status("reach").human_ticks, 3);
  EXPECT_EQ(admin.ListEpisodes("reach").at(0).outcome, "success");
}

}  // namespace
}  // namespace nudge::test
