#include "client/rig/handover.h"

#include <random>

#include "client/rig/parking.h"
#include "client/rig/supervision.h"
#include "tests/support/fixtures.h"

namespace nudge::test {
namespace {

using testing::FieldsAre;
using testing::HasSubstr;
using Row = std::vector<float>;

// A position whose max_step is 1, and a delta.
Bundle Arm() {
  return {.spec = {.control_hz = 10},
          .coding = {.scale = {1, 1}},
          .action_kinds = {ActionKind::kPosition, ActionKind::kDelta},
          .action_low = {-10, -1},
          .action_high = {10, 1}};
}

Handover::Command Sent(Handover& handover, Handover::Command command) {
  handover.Sent(command.action);
  return command;
}

// The follower's positions as a leader passes through these.
Row Followed(Handover& arm, const Row& leader) {
  Row path;
  for (const float at : leader) path.push_back(Sent(arm, arm.Follow(Row{at, 0})).action[0]);
  return path;
}

TEST(Handover, APersonsMovesAreTaughtFromTheFirstTickAtAnyOffset) {
  Handover arm(Arm(), Row{0, 0});
  EXPECT_THAT(Sent(arm, arm.Follow(Row{30, 1})), FieldsAre(Row{0, 1}, Control::kHuman));
  EXPECT_EQ(Followed(arm, {30.5, 30.5, 30.5, 29}), (Row{0.5, 0.5, 0.5, -1}));
  EXPECT_THAT(arm.Hold(), FieldsAre(Row{-1, 0}, Control::kNeither));
  EXPECT_EQ(Followed(arm, {-7, -6}), (Row{-1, 0}));
}

TEST(Handover, AJointComesBackFromItsLimitAsSoonAsTheLeaderDoes) {
  Handover arm(Arm(), Row{8, 0});
  EXPECT_EQ(Followed(arm, {0, 5, 20, 19}), (Row{8, 10, 10, 9}));
}

TEST(Handover, TheRobotsOwnClippingShrinksTheOffset) {
  Handover arm(Arm(), Row{4, 0});
  Followed(arm, {0});
  EXPECT_EQ(arm.Follow(Row{3, 0}).action[0], 7);
  arm.Sent(Row{5, 0});
  EXPECT_EQ(Followed(arm, {2}), Row{4});
}

TEST(Handover, AGripperClosesFullyAtAnyOffsetButIgnoresATrembleAndTime) {
  Bundle bundle = Arm();
  bundle.spec.action_names = {"gripper.pos", "x"};
  Handover near(bundle, Row{6, 0});
  EXPECT_EQ(Followed(near, {3, 3, 2, 3, 2, 3, 0}), (Row{6, 6, 4, 5, 4, 5, 0}));
  Handover closed_already(bundle, Row{6, 0});
  EXPECT_EQ(Followed(closed_already, {0, 4, 8, 0}), (Row{6, 6, 8, 0}));
}

TEST(Handover, ABlendTakesABoundedTimeWhateverTheScale) {
  for (const float scale : {1e-8f, 1e-3f, 0.5f}) {
    Bundle bundle = Arm();
    bundle.coding.scale[0] = scale;
    Handover arm(bundle, Row{9, 0});
    int ticks = 1;
    while (Sent(arm, arm.Drive(Row{0, 0})).control != Control::kPolicy && ticks < 99) ++ticks;
    EXPECT_EQ(ticks, 10 * Handover::kMaxBlendSeconds);
  }
}

TEST(Handover, AJointThatNeverMovedBorrowsItsSpeedFromTheOthers) {
  const Bundle bundle = {.spec = {.control_hz = 10},
                         .coding = {.scale = {20, 1e-8}},
                         .action_kinds = {ActionKind::kPosition, ActionKind::kPosition}};
  EXPECT_EQ(Handover(bundle, Row{0, 0.1}).Drive(Row{0, 0}).control, Control::kPolicy);
}

TEST(Handover, ParksWhereItStartedAndSaysIfTheRobotStopsShort) {
  Handover arm(Arm(), Row{1, 0});
  Followed(arm, {0, 3});
  for (const float at : {3, 2}) EXPECT_EQ(Sent(arm, arm.Park()).action, (Row{at, 0}));
  EXPECT_EQ(arm.parking(), Handover::Progress::kUnderWay);
  arm.Park();
  arm.Sent(Row{4, 0});
  EXPECT_EQ(arm.parking(), Handover::Progress::kStuck);
  Sent(arm, arm.Park());
  EXPECT_EQ(arm.parking(), Handover::Progress::kArrived);
}

TEST(Parking, ARobotThatCannotStayOnIsHeldUntilTheOperatorLetsItGo) {
  Parking parking(10, {.can_stay_on = false});
  parking.Interrupt();
  for (int tick = 0; tick < 100; ++tick) {
    parking.Next({});
    parking.Report(Handover::Progress::kDisplaced, "");
  }
  parking.Interrupt();
  parking.Next({.marks = {KeyRole::kQuit}});
  EXPECT_FALSE(parking.done());
  EXPECT_THAT(parking.Headline(), HasSubstr("support the arm"));
  parking.Next({.marks = {KeyRole::kNext}});
  EXPECT_TRUE(parking.motors_may_go_off());
}

TEST(Parking, OnlyAPressThatIsNewerThanTheExitTakesOver) {
  Parking parking(10, {.taken = true});
  const PedalReading down = {.control = Control::kHuman};
  EXPECT_EQ(parking.Next(down), Parking::Move::kGlide);
  EXPECT_EQ(parking.Next({}), Parking::Move::kGlide);
  EXPECT_EQ(parking.Next(down), Parking::Move::kFollow);
}

TEST(Handover, ThePolicysFirstRowWaitsForTheArm) {
  Handover arm(Arm(), Row{0, 0});
  EXPECT_THAT(Sent(arm, arm.Drive(Row{-2, 1})), FieldsAre(Row{-1, 0}, Control::kNeither));
  EXPECT_FALSE(arm.needs_row());
  EXPECT_THAT(Sent(arm, arm.Drive({})), FieldsAre(Row{-2, 1}, Control::kPolicy));
  EXPECT_THAT(Sent(arm, arm.Drive({})), FieldsAre(Row{-2, 0}, Control::kNeither));
  EXPECT_THAT(arm.Drive(Row{50, 0}), FieldsAre(Row{10, 0}, Control::kPolicy));
}

TEST(Handover, NoSequenceOfChangesMakesAJump) {
  std::mt19937 random(1);
  Handover arm(Arm(), Row{14, 0});  // outside the limits
  float last = 14;
  for (int run = 0; run < 500; ++run) {
    const Row leader = {static_cast<float>(random() % 21) - 10, 0}, row = {-leader[0], 0};
    for (int tick = 0, ticks = 1 + random() % 25; tick < ticks; ++tick) {
      const auto command = run % 7 == 6 ? arm.Hold()
                           : run % 2    ? arm.Follow(leader)
                                        : arm.Drive(row);
      ASSERT_LE(std::abs(Sent(arm, command).action[0] - last), 1.0001);
      last = command.action[0];
    }
  }
}

TEST(Handover, AMotorisedLeaderComesToTheFollowerGently) {
  Handover arm(Arm(), Row{0, 0});
  for (const float goal : {2, 1, 0, 0}) EXPECT_EQ(arm.LeaderGoal(Row{3, 0})[0], goal);
}

TEST(Handover, RefusesABundleThatCannotHoldStillAndALeaderThatGivesNaN) {
  Bundle bundle = Arm();
  EXPECT_THROW(Handover(bundle, Row{0, 0}).Follow(Row{NAN, 0}), Error);
  bundle.action_kinds.clear();
  EXPECT_THAT([&] { Handover(bundle, Row{0, 0}); },
              testing::ThrowsMessage<Error>(HasSubstr("action_kinds")));
}

// In: . up, h held, x lost, n next, s success, d discard. Out: who drives, or how an episode ends.
std::string Course(Supervision& rig, const std::string& script) {
  std::string course;
  for (const char key : script) {
    PedalReading pedal;
    if (key == 'h') pedal.control = Control::kHuman;
    if (key == 'x') pedal = {.control = Control::kNeither, .problem = "unplugged"};
    if (key == 'n') pedal.marks = {KeyRole::kNext};
    if (key == 's') pedal.marks = {KeyRole::kSuccess};
    if (key == 'd') pedal.marks = {KeyRole::kDiscard};
    const Supervision::Step step = rig.Next(pedal);
    course +=
        step.end ? "?SFTA"[static_cast<int>(*step.end)] : "ph-"[static_cast<int>(step.control)];
    if (step.quit) course += '!';
  }
  return course;
}

TEST(Supervision, TimesOutOnThePolicysTicksAlone) {
  Supervision rig(10, {.episode_seconds = 0.4});
  EXPECT_EQ(Course(rig, ".hn.hhhhxx..h...."), "-hpphhhh--pphT---");
}

TEST(Supervision, ADoublePressDoesNotStartTheRobot) {
  Supervision rig(4, {});
  EXPECT_EQ(Course(rig, "s.ss..s"), "ppS---p");
}

TEST(Supervision, ALateLabelForATimeOutDoesNotStartTheRobot) {
  Supervision rig(2, {.episode_seconds = 1});
  EXPECT_EQ(Course(rig, "n......ss.s"), "ppT-------p");
}

TEST(Supervision, APressBeforeTheMarkIsPartOfTheEpisodeAndOneAfterItIsNot) {
  for (const bool marked_first : {false, true}) {
    Supervision rig(10, {});
    Course(rig, "n.");
    const Supervision::Step step = rig.Next(
        {.control = Control::kHuman, .marks = {KeyRole::kSuccess}, .marked_first = marked_first});
    EXPECT_EQ(step.in_episode, !marked_first);
    EXPECT_EQ(Course(rig, "."), marked_first ? "-" : "S");
    EXPECT_THAT(rig.StatusLine(0, nullptr), HasSubstr(marked_first ? "1/1" : "0/1"));
  }
}

TEST(Supervision, NamesALabelThatAnotherOverruled) {
  Supervision rig(10, {});
  Course(rig, "n");
  EXPECT_EQ(rig.Next({.marks = {KeyRole::kSuccess, KeyRole::kFailure}}).end, Outcome::kFailure);
  EXPECT_THAT(rig.StatusLine(0, nullptr), HasSubstr("ignored success"));
}

TEST(Supervision, ATimedResetWaitsForThePedalAndDiscardsDoNotCount) {
  Supervision rig(1, {.reset_seconds = 2, .episodes = 2});
  EXPECT_EQ(Course(rig, "....nd.h...sx...hs"), "----pA-h--pS---phS!");
  Course(rig, "x");
  const RobotStatus link = {.unacknowledged = 7};
  EXPECT_EQ(rig.StatusLine(3, &link),
            "HOLDING: unplugged | version 3 | unaided 1/2 | SERVER AWAY, 7 to send");
}

}  // namespace
}  // namespace nudge::test
