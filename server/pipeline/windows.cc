#include "server/pipeline/windows.h"

#include <algorithm>
#include <cmath>

namespace nudge {

bool ContinuesTakeover(std::span<const Tick> ticks, int at) {
  return at > 0 && at < std::ssize(ticks) && ticks[at].control == Control::kHuman &&
         ticks[at - 1].control == Control::kHuman && ticks[at].index == ticks[at - 1].index + 1;
}

Cut CutWindows(std::span<const Tick> ticks, bool complete, const PolicySpec& policy,
               std::span<const float> lengths, int most) {
  Cut cut;
  while (cut.consumed < std::min<std::ptrdiff_t>(most, std::ssize(ticks))) {
    const int first = cut.consumed;
    const Tick& tick = ticks[first];
    if (tick.control == Control::kNeither) {
      ++cut.consumed;
      continue;
    }
    const bool human = tick.control == Control::kHuman;
    const int limit = human || tick.replan ? policy.chunk_rows() : policy.execute;
    int count = human ? 0 : RunLength(ticks, first, limit);
    auto rows = static_cast<float>(count);
    while (human && rows < limit && (count == 0 || ContinuesTakeover(ticks, first + count))) {
      rows += lengths.empty() ? 1 : lengths[first + count];
      ++count;
    }
    const bool may_grow = !complete && first + count == std::ssize(ticks);
    if (may_grow && (rows < limit || human)) break;
    if (!tick.replan) {
      cut.windows.push_back({first, count, std::clamp<int>(std::lround(rows), 1, limit)});
    }
    cut.takeover_ended |= human && !ContinuesTakeover(ticks, first + 1);
    cut.consumed += human ? 1 : count;
  }
  return cut;
}

}  // namespace nudge
