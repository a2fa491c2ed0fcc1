#pragma once

#include <cstdint>

#include "storage/episode_index.h"

namespace nudge::console {

struct Interval {
  double low = 0;
  double high = 1;
};

// How some episodes went.
struct Rate {
  void Add(const storage::IndexedEpisode& episode);

  // The 95% interval of unaided success, the same as a version's.
  Interval interval() const;

  std::int64_t episodes = 0;
  std::int64_t successes = 0;  // with no takeover
  std::int64_t ticks = 0;
  std::int64_t human_ticks = 0;
};

// The chance that `higher` would hold so many of the successes of both, or more, if both had one
// success rate. This is Fisher's exact test, which holds even for a couple of episodes.
double ChanceOfLead(const Rate& higher, const Rate& lower);

}  // namespace nudge::console
