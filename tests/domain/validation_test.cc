#include "domain/validation.h"

#include <cmath>

#include "tests/support/fixtures.h"

namespace nudge::test {
namespace {

using testing::HasSubstr;

template <typename Change>
std::string RefusalOfTick(Change change) {
  Tick tick = Ticks("R")[0];
  change(tick);
  return Refusal(CheckRecord(tick, LinearPolicy().spec()));
}

// The refusal, if any, of an episode whose ticks are these many milliseconds apart.
std::string RefusalOfIntervals(const std::vector<int>& intervals) {
  const PolicySpec policy = LinearPolicy().spec();
  RateCheck rate;
  Tick tick = Ticks("p")[0];
  absl::Status status = rate.Add(tick, policy);
  for (const int interval : intervals) {
    ++tick.index;
    tick.capture_ns += interval * 1'000'000LL;
    status.Update(rate.Add(tick, policy));
  }
  return Refusal(status);
}

TEST(Validation, NamesTheFaultInATick) {
  EXPECT_EQ(RefusalOfTick([](Tick&) {}), "");
  EXPECT_THAT(RefusalOfTick([](Tick& t) { t.action.pop_back(); }),
              HasSubstr("action has 1 values but the policy takes 2"));
  EXPECT_THAT(RefusalOfTick([](Tick& t) { t.observation.state[1] = NAN; }),
              HasSubstr("state[1] is nan"));
  EXPECT_THAT(RefusalOfTick([](Tick& t) { t.replan->noise[3] = INFINITY; }),
              HasSubstr("noise[3] is inf"));
  EXPECT_THAT(RefusalOfTick([](Tick& t) { t.index = -1; }), HasSubstr("tick -1"));
  EXPECT_THAT(RefusalOfTick([](Tick& t) { t.episode = "1"; }), HasSubstr("episode id"));
  EXPECT_THAT(RefusalOfTick([](Tick& t) { t.control = Control::kHuman; }),
              HasSubstr("only a policy tick"));
  EXPECT_THAT(RefusalOfTick([](Tick& t) { t.observation.images = {{"top", "x"}}; }),
              HasSubstr("no camera 'top'"));
}

TEST(Validation, ANameIsOneLineOfUtf8) {
  EXPECT_EQ(Refusal(CheckName("it", "Würfel '; DROP TABLE tasks --")), "");
  EXPECT_THAT(Refusal(CheckName("it", "")), HasSubstr("empty"));
  EXPECT_THAT(Refusal(CheckName("it", "a\nb")), HasSubstr("control character: 'a\\nb'"));
  EXPECT_THAT(Refusal(CheckName("it", "\xff")), HasSubstr("not UTF-8"));
  EXPECT_THAT(Refusal(CheckName("it", std::string(201, 'a'))), HasSubstr("limit of 200"));
}

TEST(RateCheck, WarnsOfAFarRateAtAnyTimeButNotOfJitterOrPauses) {
  EXPECT_THAT(RefusalOfIntervals(std::vector(9, 20)), HasSubstr("50 Hz"));
  EXPECT_THAT(RefusalOfIntervals(std::vector(9, 500)), HasSubstr("2 Hz"));
  EXPECT_THAT(RefusalOfIntervals(std::vector(9, 0)), HasSubstr("inf Hz"));
  EXPECT_EQ(RefusalOfIntervals({900, 95, 110, 100, 700, 90, 105, 100, 800}), "");
  std::vector slowing(9, 100);
  slowing.resize(40, 900);
  EXPECT_THAT(RefusalOfIntervals(slowing), HasSubstr("1.111 Hz"));
}

}  // namespace
}  // namespace nudge::test
