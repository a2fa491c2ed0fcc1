#include "client/rig/handover.h"

#include <random>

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

TEST(Handover, APersonsMovesCountAtOnceButBlendedTicksTeachNothing) {
  Handover arm(Arm(), Row{0, 0});
  EXPECT_THAT(Sent(arm, arm.Follow(Row{3, 1})), FieldsAre(Row{1, 1}, Control::kNeither));
  EXPECT_THAT(Sent(arm, arm.Follow(Row{3.5, 0})), FieldsAre(Row{2.5, 0}, Control::kNeither));
  EXPECT_THAT(Sent(arm, arm.Follow(Row{4, 1})), FieldsAre(Row{4, 1}, Control::kHuman));
  EXPECT_THAT(arm.Hold(), FieldsAre(Row{4, 0}, Control::kNeither));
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
      ASSERT_LE(std::abs(Sent(arm, command).action[0] - last), 1);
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

TEST(Supervision, ASecondPressInHasteDoesNotStartTheRobot) {
  Supervision rig(4, {});
  EXPECT_EQ(Course(rig, "s.ss..s"), "ppS---p");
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
