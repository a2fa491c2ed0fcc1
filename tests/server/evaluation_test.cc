#include <map>

#include "tests/support/rig.h"

namespace nudge::test {
namespace {

using testing::HasSubstr;

class EvaluationTest : public Rig {
 protected:
  // Plays one episode, which succeeds only under a version of the given origin.
  SessionStatus Turn(const std::string& good, const std::string& script = "Rp") {
    robot_.Sync();
    const std::string origin =
        Admin().ListVersions("reach").at(robot_.status().next_version).origin;
    ++turns_[origin];
    Play(robot_, script, origin == good ? Outcome::kSuccess : Outcome::kFailure);
    robot_.Sync();
    return Admin().Wait("reach");
  }

  std::string PulledOrigin() const {
    return Admin().ListVersions("reach").at(Admin().Pull("reach").version).origin;
  }

  Robot robot_ = Connect();
  std::map<std::string, int> turns_;
};

TEST_F(EvaluationTest, ASessionFindsZeroNoiseAndFallsBackToItByItself) {
  Turn("", "Rhhh");
  for (int i = 0; i < 15; ++i) Turn(kZeroOrigin);
  EXPECT_EQ(PulledOrigin(), kZeroOrigin);
  EXPECT_GT(turns_[kZeroOrigin], 5);
  Admin().StopSession("reach");
  EXPECT_EQ(MeanAction(robot_), 0);
}

TEST_F(EvaluationTest, CandidatesTakeTurnsWithLearningPausedAlsoAcrossARestart) {
  const auto learned = Turn("", "Rhhh").latest_version;
  turns_.clear();
  EXPECT_EQ(Admin().Evaluate({.task = "reach", .episodes = 2}).evaluation_episodes, 6);
  EXPECT_EQ(Turn(kSftOrigin, "Rhhh").latest_version, learned);
  server_->Stop(SIGKILL);
  StartServer();
  for (int i = 0; i < 4; ++i) EXPECT_EQ(Turn(kSftOrigin).phase, "evaluating");
  EXPECT_GT(Turn(kSftOrigin).latest_version, learned);
  EXPECT_EQ(turns_,
            (std::map<std::string, int>{{kPriorOrigin, 2}, {kSftOrigin, 2}, {kZeroOrigin, 2}}));
}

TEST_F(EvaluationTest, AnEvaluationStopsOnceItsAnswerIsClearAndThePullGivesTheWinner) {
  const auto learned = Turn("", "Rhhh").latest_version;
  turns_.clear();
  EXPECT_EQ(Admin().Evaluate({.task = "reach"}).evaluation_episodes, 90);
  while (Turn(kSftOrigin).phase == "evaluating") continue;
  EXPECT_EQ(turns_,
            (std::map<std::string, int>{{kPriorOrigin, 4}, {kSftOrigin, 4}, {kZeroOrigin, 4}}));
  EXPECT_EQ(Admin().Pull("reach").version, learned);

  // Later episodes do not reopen it, and a new one counts only its own.
  for (int i = 0; i < 6; ++i) EXPECT_NE(Turn(kPriorOrigin).phase, "evaluating");
  EXPECT_EQ(Admin().Evaluate({"reach", {0, learned}}).evaluation_episodes, 60);
}

TEST_F(EvaluationTest, PinningEndsAnEvaluationSoThatLearningGoesOn) {
  const auto learned = Turn("", "Rhhh").latest_version;
  Admin().Evaluate({.task = "reach"});
  EXPECT_EQ(Admin().Pin("reach", 0).evaluation_episodes, 0);
  EXPECT_GT(Turn("", "Rhhh").latest_version, learned);
}

TEST_F(EvaluationTest, APullGivesUntriedLearningOnlyWhenAskedForTheLatest) {
  const auto learned = Turn("", "Rhhh").latest_version;
  const PulledActor pulled = Admin().Pull("reach");
  EXPECT_EQ(pulled.version, 0);
  EXPECT_THAT(pulled.reason,
              HasSubstr("run some episodes without taking over, or pull with --latest"));
  EXPECT_EQ(Admin().Pull("reach", {}, {}, true).version, learned);
  EXPECT_THAT(Thrown([&] { Admin().Pull("reach", 0, {}, true); }), HasSubstr("not both"));
}

TEST_F(EvaluationTest, ALabelLeavesRobotsOnTheProvenVersionAndAnUnchangedOneDoesNothing) {
  Turn("", "Rhhh");
  Admin().Evaluate({.task = "reach"});
  while (Turn(kSftOrigin).phase == "evaluating") continue;
  const SessionStatus before = Admin().StopSession("reach");
  ASSERT_NE(before.running_version, 0);

  Admin().Relabel("reach", "1", Outcome::kFailure);
  Admin().Discard("reach", "1", false);
  EXPECT_EQ(Admin().Wait("reach").latest_version, before.latest_version);
  for (const Outcome outcome : {Outcome::kSuccess, Outcome::kFailure, Outcome::kSuccess}) {
    Admin().Relabel("reach", "1", outcome);
    const SessionStatus after = Admin().Wait("reach");
    EXPECT_GT(after.latest_version, before.latest_version);
    EXPECT_EQ(after.running_version, before.running_version);
    EXPECT_EQ(Admin().Pull("reach").version, before.running_version);
  }
  EXPECT_THAT(Admin().Pull("reach").reason, HasSubstr("since discarded or relabelled"));
}

TEST_F(EvaluationTest, ATicketIsDroppedAtItsSecondFailureAndAGoodOneIsKept) {
  Admin().Evaluate({.task = "reach", .episodes = 4, .tickets = 3});
  while (Turn("").phase == "evaluating") continue;
  EXPECT_EQ(turns_[kTicketOrigin], 6);
  Admin().Evaluate({.task = "reach", .episodes = 4, .tickets = 1});
  while (Turn(kTicketOrigin).phase == "evaluating") continue;
  EXPECT_EQ(PulledOrigin(), kTicketOrigin);
}

TEST_F(EvaluationTest, AnImpossibleRequestIsRefused) {
  EXPECT_THAT(Thrown([&] { Admin().Evaluate({"reach", {0, 9}}); }), HasSubstr("no version 9"));
  EXPECT_THAT(Thrown([&] { Admin().Evaluate({"reach", {0, 0, 0, 0}}); }), HasSubstr("up to 3"));
  Admin().Pin("reach", 0);
  EXPECT_THAT(Thrown([&] { Admin().Evaluate({"reach"}); }), HasSubstr("unpin it first"));
}

}  // namespace
}  // namespace nudge::test
