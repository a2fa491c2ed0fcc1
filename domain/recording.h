// Episodes in the form in which they are exported.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "domain/tick.h"

namespace nudge {

// Ticks with no gap, and how they ended.
struct Recording {
  std::vector<Tick> ticks;
  Outcome outcome = Outcome::kAborted;
  std::optional<float> reward;  // as in EpisodeEnd
};

// Consecutive rows of an exported file must be consecutive ticks, so an episode is split where
// ticks are missing. Only a part that reaches `end` has its outcome; the others count as aborted.
std::vector<Recording> SplitAtGaps(std::vector<Tick> ticks, const EpisodeEnd& end);

// The id that an import into `task` gives an episode with these ticks.
std::string ContentId(const std::string& task, std::span<const Tick> ticks);

}  // namespace nudge
