#include "actor/learning/evidence.h"

#include <algorithm>
#include <cmath>

namespace nudge {

void AddIntervals(std::span<VersionSummary> versions) {
  constexpr double kZ = 1.959964;
  for (VersionSummary& version : versions) {
    if (version.episodes == 0) continue;
    const auto n = static_cast<double>(version.episodes);
    const auto wins = static_cast<double>(version.successes);
    const double centre = (wins + kZ * kZ / 2) / (n + kZ * kZ);
    const double reach = kZ * std::sqrt(wins * (n - wins) / n + kZ * kZ / 4) / (n + kZ * kZ);
    version.success_low = std::max(0.0, centre - reach);
    version.success_high = std::min(1.0, centre + reach);
  }
}

std::optional<std::int64_t> BestEvidenced(std::span<const VersionSummary> versions) {
  const VersionSummary* best = nullptr;
  for (const VersionSummary& version : versions) {
    if (version.successes > 0 && (best == nullptr || version.success_low >= best->success_low)) {
      best = &version;
    }
  }
  return best ? std::optional(best->number) : std::nullopt;
}

}  // namespace nudge
