#include "client/handoff.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>
#include <thread>
#include <vector>

namespace nudge {
namespace {

TEST(Handoff, GivesTheNewestValueOnce) {
  Handoff<int> handoff(7);
  EXPECT_FALSE(handoff.Update());
  for (const int value : {1, 2, 3}) {
    handoff.draft() = value;
    handoff.Publish();
  }
  EXPECT_EQ(handoff.latest(), 7);
  EXPECT_TRUE(handoff.Update());
  EXPECT_FALSE(handoff.Update());
  EXPECT_EQ(handoff.latest(), 3);
}

TEST(Handoff, RowsArriveWholeAndInOrderInTheStorageThatItBeganWith) {
  constexpr int kLast = 100'000;
  Handoff<std::vector<int>> handoff(std::vector(32, 0));
  const std::jthread writer([&] {
    for (int value = 1; value <= kLast; ++value) {
      std::ranges::fill(handoff.draft(), value);
      handoff.Publish();
    }
  });
  std::set<const int*> storage;
  for (int seen = 0; seen < kLast;) {
    if (!handoff.Update()) continue;
    const std::vector<int>& row = handoff.latest();
    ASSERT_GT(row.front(), seen);
    seen = row.front();
    ASSERT_EQ(std::ranges::count(row, seen), 32);
    storage.insert(row.data());
  }
  EXPECT_LE(storage.size(), 3);
}

}  // namespace
}  // namespace nudge
