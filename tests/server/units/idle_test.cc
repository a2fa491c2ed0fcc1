#include "server/pipeline/idle.h"

#include <random>

#include "tests/support/fixtures.h"

namespace nudge::test {
namespace {

// At 2 Hz, so a stop takes 2 ticks and the longest wait is 20.
Bundle Arm() {
  return {.spec = {.control_hz = 2},
          .coding = {.scale = {1, 1}},
          .action_kinds = {ActionKind::kPosition, ActionKind::kDelta}};
}

// Like Ticks, with these letters for takeover ticks: 'm' is a delta, 'g' a change of position, and
// '.' no motion apart from noise.
std::vector<Tick> Acted(const std::string& script) {
  std::vector<Tick> ticks = Ticks(script);
  float position = 0;
  for (Tick& tick : ticks) {
    const char act = script[tick.index];
    if (act == 'm' || act == 'g' || act == '.') tick.control = Control::kHuman;
    position += act == 'g';
    tick.action = {position + 0.002f * (tick.index % 2), act == 'm' ? 0.5f : 0.002f};
  }
  return ticks;
}

// The script with each idle tick as 'n'.
std::string Taught(std::string script, const Bundle& bundle = Arm()) {
  std::vector<Tick> ticks = Acted(script);
  EXPECT_EQ(IdleRule(bundle).Apply(ticks, true), std::ssize(ticks));
  for (const Tick& tick : ticks) {
    if (tick.control == Control::kNeither) script[tick.index] = 'n';
  }
  return script;
}

TEST(Idle, LeadInsAndTapsTeachNothing) {
  EXPECT_EQ(Taught("p.....mmp.p"), "pnnnnnmmpnp");
  EXPECT_EQ(Taught("p...ggp"), "pnn.ggp");  // the move starts from the last tick at rest
}

TEST(Idle, ADeliberateWaitSurvives) {
  for (const char* script : {"pm......mp", "pmg....p", "p....p", "pmp", "gggg"}) {
    EXPECT_EQ(Taught(script), script);
  }
}

TEST(Idle, AFootLeftOnThePedalTeachesNothingButALongCorrectionDoes) {
  EXPECT_EQ(Taught("m" + std::string(21, '.') + "m"), "m" + std::string(21, 'n') + "m");
  EXPECT_EQ(Taught(std::string(120, '.')), std::string(120, 'n'));
  EXPECT_EQ(Taught(std::string(120, 'm')), std::string(120, 'm'));
}

TEST(Idle, NeedsActionKinds) { EXPECT_EQ(Taught("p..mp.p", {}), "p..mp.p"); }

TEST(Idle, DoesNotDependOnHowTicksArrive) {
  std::mt19937 random(1);
  const IdleRule rule(Arm());
  for (int trial = 0; trial < 200; ++trial) {
    std::string script;
    while (script.size() < 120) {
      script.append(1 + random() % (random() % 4 ? 3 : 30), "pmg...n_"[random() % 8]);
    }
    const std::vector<Tick> stored = Acted(script);
    std::vector<Tick> whole = stored, pieces;
    rule.Apply(whole, true);
    for (int arrived = 0, total = std::ssize(stored); arrived < total;) {
      arrived = std::min<int>(total, arrived + 1 + random() % 6);
      const int done = std::ssize(pieces), from = std::max(0, done - rule.reach());
      std::vector<Tick> seen(stored.begin() + from, stored.begin() + arrived);
      const int decided = rule.Apply(seen, arrived == total);
      ASSERT_LE(std::ssize(seen) - decided, rule.reach());
      for (int i = done - from; i < decided; ++i) pieces.push_back(seen[i]);
    }
    ASSERT_TRUE(pieces == whole) << script;
  }
}

}  // namespace
}  // namespace nudge::test
