#include "domain/recording.h"
#include "tests/support/fixtures.h"

namespace nudge::test {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::SizeIs;

TEST(Recordings, AreSplitAtGapsAndOnlyTheLastPartHasTheOutcome) {
  EXPECT_THAT(SplitAtGaps(Ticks("_pp_hhh"), {.length = 7, .outcome = Outcome::kSuccess}),
              ElementsAre(FieldsAre(SizeIs(2), Outcome::kAborted, std::nullopt),
                          FieldsAre(SizeIs(3), Outcome::kSuccess, std::nullopt)));
  for (const EpisodeEnd& end : {EpisodeEnd{.length = 3, .outcome = Outcome::kSuccess},
                                EpisodeEnd{.length = 2, .outcome = Outcome::kOpen}}) {
    EXPECT_THAT(SplitAtGaps(Ticks("pp"), end),
                ElementsAre(FieldsAre(SizeIs(2), Outcome::kAborted, std::nullopt)));
  }
}

}  // namespace
}  // namespace nudge::test
