#include "server/pipeline/resampling.h"

#include <random>

#include "tests/support/fixtures.h"

namespace nudge::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::FloatNear;
using testing::Pointwise;

constexpr double kHz = 10;

// As Ticks, with these many periods between them.
std::vector<Tick> Timed(const std::string& script, const std::vector<double>& periods) {
  std::vector<Tick> ticks = Ticks(script);
  for (std::size_t i = 1; i < ticks.size(); ++i) {
    ticks[i].capture_ns = ticks[i - 1].capture_ns + std::lround(periods[i - 1] * kTickNs);
  }
  return ticks;
}

TEST(TickLengths, JitterCountsAsOneAndAPauseBeforeATakeoverIsNotItsOwn) {
  EXPECT_THAT(TickLengths(Timed("phhhhhp", {9, 1.3, 0.8, 3, 20, 9}), true, kHz),
              ElementsAre(1, 1, 1, 1, 3, kWrongRate, 1));
}

TEST(TickLengths, ALoopMayCatchUpButNotRunFarTooFast) {
  EXPECT_THAT(TickLengths(Timed("hhhhh", {1, 0, 0, 1}), true, kHz), Each(1));
  EXPECT_THAT(TickLengths(Timed(std::string(10, 'h'), std::vector(9, 0.1)), true, kHz),
              Each(kWrongRate));
}

TEST(TickLengths, DoNotDependOnHowTicksArrive) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    std::string script;
    std::vector<double> periods;
    while (script.size() < 80) script.append(1 + random() % 14, "phhn"[random() % 4]);
    while (periods.size() < script.size()) {
      periods.insert(periods.end(), 1 + random() % 12,
                     std::array{0.1, 0.5, 1., 4., 30.}[random() % 5]);
    }
    const std::vector<Tick> ticks = Timed(script, periods);
    std::vector<float> pieces;
    for (int arrived = 0, total = std::ssize(ticks); arrived < total;) {
      arrived = std::min<int>(total, arrived + 1 + random() % 6);
      const int done = std::ssize(pieces), from = std::max(0, done - kLengthReach);
      const std::vector<float> seen =
          TickLengths(std::span(ticks).subspan(from, arrived - from), arrived == total, kHz);
      for (int i = done - from; i < std::ssize(seen); ++i) pieces.push_back(seen[i]);
    }
    ASSERT_EQ(pieces, TickLengths(ticks, true, kHz)) << script;
  }
}

TEST(Resample, KeepsThePathOfPositionsAndTheSumOfDeltas) {
  std::vector<Tick> ticks = Ticks("hhh");
  ticks[0].action = {4, 4};
  ticks[1].action = {5, 1};
  ticks[2].action = {8, 3};
  const std::vector kinds = {ActionKind::kPosition, ActionKind::kDelta};
  EXPECT_THAT(Resample(ticks, std::vector{2.f, 0.5f, 1.5f}, std::vector{0.f, 0.f}, 4, kinds),
              Pointwise(FloatNear(1e-5f), std::vector<float>{2, 2, 4, 2, 6, 2, 8, 2}));
  EXPECT_THAT(Resample(ticks, std::vector(3, 1.f), std::vector{9.f, 9.f}, 3, kinds),
              ElementsAre(4, 4, 5, 1, 8, 3));
}

}  // namespace
}  // namespace nudge::test
