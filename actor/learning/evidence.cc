#include "actor/learning/evidence.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <vector>

namespace nudge {
namespace {

// A pool closes at this many episodes. Fewer say almost nothing, and more would mix an actor with
// its distant ancestors.
constexpr int kPoolEpisodes = 10;

// In standard deviations. An older pool must win by more than a fixed version must threaten to,
// because there are many of them and one will always have been lucky.
constexpr double kClearly = 2;
constexpr double kPlausibly = 1.5;

// A fixed version may have one trial for each this many episodes, the first after kFirstTrial.
constexpr int kEpisodesPerTrial = 10;
constexpr int kFirstTrial = 6;

// After a fall-back, learning gets one episode in this many to prove itself again.
constexpr int kEpisodesPerComeback = 3;

// Of the success rate, under Jeffreys' prior.
double Mean(const Evidence& evidence) {
  return (static_cast<double>(evidence.successes) + 0.5) /
         (static_cast<double>(evidence.episodes) + 1);
}

double Variance(const Evidence& evidence) {
  return Mean(evidence) * (1 - Mean(evidence)) / (static_cast<double>(evidence.episodes) + 2);
}

Evidence Own(const VersionSummary& version) {
  return {version.number, version.episodes, version.successes};
}

// Newest first. Versions from before the learner last started anew are left out: they have seen
// an episode that was since discarded or relabelled.
std::vector<Evidence> Pools(std::span<const VersionSummary> versions) {
  std::vector<Evidence> pools;
  for (const VersionSummary& version : std::views::reverse(versions)) {
    if (!IsTrainers(version)) continue;
    if (pools.empty() || std::max(pools.back().episodes, version.episodes) >= kPoolEpisodes) {
      pools.push_back({version.number});
    }
    pools.back().episodes += version.episodes;
    pools.back().successes += version.successes;
    if (version.parent == 0) break;
  }
  return pools;
}

}  // namespace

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

Evidence BestEvidenced(std::span<const VersionSummary> versions) {
  const std::vector<Evidence> pools = Pools(versions);
  Evidence best = pools.empty() ? Own(versions.front()) : pools.front();
  for (const Evidence& pool : pools) {
    const Evidence& newest = pools.front();
    const double margin = kClearly * std::sqrt(Variance(pool) + Variance(newest));
    // An untried version has earned no benefit of the doubt over a proven one.
    const bool beats_newest = Mean(pool) > Mean(newest) + (newest.episodes ? margin : 0);
    if (beats_newest && Mean(pool) > Mean(best)) best = pool;
  }
  for (const VersionSummary& version : versions) {
    if (IsTrainers(version) || version.successes == 0) continue;
    if (best.episodes == 0 || Mean(Own(version)) >= Mean(best)) best = Own(version);
  }
  return best;
}

std::optional<std::int64_t> NextToRun(std::span<const VersionSummary> versions,
                                      std::span<const std::int64_t> running) {
  const std::vector<Evidence> pools = Pools(versions);
  const Evidence best = BestEvidenced(versions);
  if (!pools.empty() && pools.front().episodes == 0) return pools.front().version;

  std::int64_t episodes = 0;
  for (const VersionSummary& version : versions) episodes += version.episodes;
  const auto due = [&](const Evidence& fixed) {
    return std::ranges::count(running, fixed.version) == 0 &&
           episodes >= kFirstTrial + kEpisodesPerTrial * fixed.episodes &&
           Mean(fixed) + kPlausibly * std::sqrt(Variance(fixed)) > Mean(best);
  };
  const auto zero = std::ranges::find(versions, kZeroOrigin, &VersionSummary::origin);
  if (zero == versions.end()) {
    if (due({.version = -1})) return std::nullopt;
  } else if (due(Own(*zero))) {
    return zero->number;
  }
  if (due(Own(versions.front()))) return 0;
  if (!pools.empty() && episodes % kEpisodesPerComeback == 0) return pools.front().version;
  return best.version;
}

}  // namespace nudge
