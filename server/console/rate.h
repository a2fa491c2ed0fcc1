#pragma once

#include <cstdint>

#include "server/versions/sequential.h"
#include "storage/episode_index.h"

namespace nudge::console {

struct Interval {
  double low = 0;
  double high = 1;
};

// How some episodes went.
struct Rate : Tally {
  void Add(const storage::IndexedEpisode& episode);

  // The 95% interval of unaided success, the same as a version's.
  Interval interval() const;

  std::int64_t ticks = 0;
  std::int64_t human_ticks = 0;
};

}  // namespace nudge::console
