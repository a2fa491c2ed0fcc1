#pragma once

#include <cstdint>

#include "server/versions/sequential.h"
#include "storage/episode_index.h"

namespace nudge::console {

struct Interval {
  double low = 0;
  double high = 1;
};

// Success and intervention counts for a set of episodes.
struct Rate : Tally {
  void Add(const storage::IndexedEpisode& episode);

  // The 95% confidence interval of unaided success, computed in the same way as a version's.
  Interval interval() const;

  std::int64_t ticks = 0;
  std::int64_t human_ticks = 0;
};

}  // namespace nudge::console
