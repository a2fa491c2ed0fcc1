#include "tests/fuzz/target.h"
#include "tests/support/fixtures.h"

namespace nudge::test {
namespace {

// A fuzzer whose seeds were refused at the first check would find nothing, and not say so.
TEST(FuzzTargets, AcceptTheirSeedsButNotRubbish) {
  for (const fuzz::Target* target : fuzz::kTargets) {
    SCOPED_TRACE(target->name);
    const std::vector<std::string> seeds = target->seeds();
    EXPECT_FALSE(seeds.empty());
    for (const std::string& seed : seeds) ASSERT_OK(target->run(seed));
    EXPECT_NE(Refusal(target->run("rubbish")), "");
  }
}

}  // namespace
}  // namespace nudge::test
