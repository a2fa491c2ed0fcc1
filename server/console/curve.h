// A task's learning curve, summarised in a bounded number of points.
#pragma once

#include <span>
#include <vector>

#include "server/console/rate.h"

namespace nudge::console {

// A range of consecutive episodes. Those that ran a baseline are counted separately, or they would
// look like regressions of the learned versions.
struct EpisodeRange {
  std::int64_t first = 0;  // episodes' numbers, from 1
  std::int64_t last = 0;
  std::int64_t arrived = 0;  // when the first arrived, in Unix seconds
  Rate learned;
  Rate other;  // the frozen policy, constant noises and imports
};

// The episode with which a learned version first ran.
struct Mark {
  std::int64_t episode = 0;
  std::int64_t version = 0;
};

struct Curve {
  std::vector<EpisodeRange> stretches;
  std::vector<Mark> marks;  // evenly thinned if there are many
};

// Whether the learner made the episode's version. `versions` are all of the task's, oldest first.
bool RanLearned(const storage::IndexedEpisode& episode, std::span<const VersionSummary> versions);

Curve DrawCurve(std::span<const storage::IndexedEpisode> episodes,
                std::span<const VersionSummary> versions);

}  // namespace nudge::console
