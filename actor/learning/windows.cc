#include "actor/learning/windows.h"

namespace nudge {

int RunLength(std::span<const Tick> ticks, int first, int limit) {
  int length = 1;
  for (; length < limit && first + length < std::ssize(ticks); ++length) {
    const Tick& next = ticks[first + length];
    if (next.control != ticks[first].control || next.index != ticks[first].index + length ||
        next.replan) {
      break;
    }
  }
  return length;
}

Cut CutWindows(std::span<const Tick> ticks, bool complete, const PolicySpec& policy) {
  Cut cut;
  while (cut.consumed < std::ssize(ticks)) {
    const int first = cut.consumed;
    const Tick& tick = ticks[first];
    if (tick.control == Control::kNeither) {
      ++cut.consumed;
      continue;
    }
    const bool human = tick.control == Control::kHuman;
    const int limit = human || tick.replan ? policy.horizon : policy.execute;
    const int rows = RunLength(ticks, first, limit);
    const bool may_grow = !complete && first + rows == std::ssize(ticks);
    if (may_grow && (rows < limit || human)) break;
    if (!tick.replan) cut.windows.push_back({first, rows});
    cut.takeover_ended |= human && RunLength(ticks, first, 2) == 1;
    cut.consumed += human ? 1 : rows;
  }
  return cut;
}

}  // namespace nudge
