#include "server/pipeline/resampling.h"

#include <algorithm>

#include "domain/validation.h"
#include "server/pipeline/windows.h"

namespace nudge {
namespace {

// In control periods, so half a second at 30 Hz. The operator's motion during a longer tick cannot
// be reconstructed.
constexpr double kLongestTick = 15;

// This many very short ticks in a row are not a loop that is catching up. They come from a servo
// loop, or from a simulator that does not give its own time.
constexpr int kLongBurst = kLengthReach - 1;

}  // namespace

std::vector<float> TickLengths(std::span<const Tick> ticks, bool complete, double control_hz) {
  const int count = static_cast<int>(ticks.size());
  const auto measured = [&](int at) -> double {
    if (!ContinuesTakeover(ticks, at)) ++at;
    if (!ContinuesTakeover(ticks, at)) return 1;
    return (static_cast<double>(ticks[at].capture_ns) - ticks[at - 1].capture_ns) * 1e-9 *
           control_hz;
  };
  std::vector<float> lengths;
  for (int first = 0, end = 0; first < count; first = end) {
    end = first + 1;
    double length = measured(first);
    const bool open = !complete && ticks[first].control == Control::kHuman;
    if (length < kShortestTick) {
      while (ContinuesTakeover(ticks, end) && measured(end) < kShortestTick) ++end;
      if (end - first < kLongBurst && end == count && open) break;
      length = end - first < kLongBurst ? 1 : kWrongRate;
    } else if (end == count && open && !ContinuesTakeover(ticks, first)) {
      break;
    } else if (length > kLongestTick) {
      length = kWrongRate;
    } else if (length >= 1 / kRateTolerance && length <= kRateTolerance) {
      length = 1;
    }
    lengths.resize(end, static_cast<float>(length));
  }
  return lengths;
}

std::vector<float> Resample(std::span<const Tick> ticks, std::span<const float> lengths,
                            std::span<const float> before, int rows,
                            std::span<const ActionKind> kinds) {
  const std::size_t width = before.size();
  std::vector<float> actions(rows * width);
  float start = 0;
  for (std::size_t at = 0; at < ticks.size(); start += lengths[at++]) {
    const std::vector<float>& action = ticks[at].action;
    const float end = start + lengths[at];
    for (int row = static_cast<int>(start); row < rows && row < end; ++row) {
      const float until = std::min<float>(row + 1, end);
      const float share = (until - std::max<float>(row, start)) / lengths[at];
      const float left = (end - until) / lengths[at];
      for (std::size_t i = 0; i < width; ++i) {
        float& value = actions[row * width + i];
        const bool delta = !kinds.empty() && kinds[i] == ActionKind::kDelta;
        value = delta ? value + share * action[i] : action[i] - left * (action[i] - before[i]);
      }
    }
    before = action;
  }
  return actions;
}

}  // namespace nudge
