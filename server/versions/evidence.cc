#include "server/versions/evidence.h"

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

// A fixed version that has never succeeded unaided still wins if its autonomy is higher by this
// much, plus this much over the root of its episodes.
constexpr double kFarLessHelp = 0.1;
constexpr double kAutonomyNoise = 0.3;

// By how much another fixed version must beat the untouched policy, over the same root.
constexpr double kScoreNoise = 0.25;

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
  return {version.number, version.episodes, version.successes, version.autonomy * version.episodes};
}

double Autonomy(const Evidence& evidence) {
  return evidence.autonomy / std::max<double>(1, evidence.episodes);
}

double Optimism(const Evidence& evidence) {
  return Mean(evidence) + kPlausibly * std::sqrt(Variance(evidence));
}

// Of those that have been tried. Autonomy counts too, since it still tells them apart when a
// person interferes with most episodes.
Evidence BestFixed(std::span<const VersionSummary> versions) {
  const auto score = [](const Evidence& fixed) {
    if (fixed.episodes == 0) return -1.0;
    const double doubt = fixed.version == 0 ? 0 : kScoreNoise / std::sqrt(fixed.episodes);
    return (static_cast<double>(fixed.successes) + fixed.autonomy) / (2.0 * fixed.episodes) - doubt;
  };
  Evidence best = Own(versions.front());
  for (const VersionSummary& version : versions) {
    if (!IsLearned(version) && score(Own(version)) > score(best)) best = Own(version);
  }
  return best;
}

Evidence BestLearned(const std::vector<Evidence>& pools) {
  Evidence best = pools.empty() ? Evidence{} : pools.front();
  for (const Evidence& pool : pools) {
    const Evidence& newest = pools.front();
    const double margin = kClearly * std::sqrt(Variance(pool) + Variance(newest));
    // An untried version has earned no benefit of the doubt over a proven one.
    const bool beats_newest = Mean(pool) > Mean(newest) + (newest.episodes ? margin : 0);
    if (beats_newest && Mean(pool) > Mean(best)) best = pool;
  }
  return best;
}

// Whether some fixed version has succeeded unaided, and as often as `learned` if that was tried.
bool Matched(const Evidence& learned, std::span<const VersionSummary> versions) {
  return std::ranges::any_of(versions, [&](const VersionSummary& version) {
    return !IsLearned(version) && version.successes > 0 &&
           (learned.episodes == 0 || Mean(Own(version)) >= Mean(learned));
  });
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

std::vector<Evidence> Pools(std::span<const VersionSummary> versions) {
  std::vector<Evidence> pools;
  for (const VersionSummary& version : std::views::reverse(versions)) {
    if (!IsLearned(version)) continue;
    if (pools.empty() || std::max(pools.back().episodes, version.episodes) >= kPoolEpisodes) {
      pools.push_back({version.number});
    }
    pools.back().episodes += version.episodes;
    pools.back().successes += version.successes;
    pools.back().autonomy += Own(version).autonomy;
    if (IsRestart(version)) break;
  }
  return pools;
}

Evidence BestEvidenced(std::span<const VersionSummary> versions) {
  const Evidence learned = BestLearned(Pools(versions));
  const Evidence fixed = BestFixed(versions);
  const bool far_less_help = learned.episodes > 0 && fixed.episodes > 0 &&
                             Autonomy(fixed) > Autonomy(learned) + kFarLessHelp +
                                                   kAutonomyNoise / std::sqrt(fixed.episodes);
  const bool never_worked =
      learned.episodes >= kPoolEpisodes && learned.successes == 0 && learned.autonomy == 0;
  const bool unproven = learned.version == 0 || never_worked || far_less_help;
  return unproven || Matched(learned, versions) ? fixed : learned;
}

std::optional<std::int64_t> NextToRun(std::span<const VersionSummary> versions,
                                      std::span<const std::int64_t> running) {
  const std::vector<Evidence> pools = Pools(versions);
  const Evidence learned = BestLearned(pools);
  const bool fallen_back = Matched(learned, versions);
  const Evidence best = fallen_back ? BestFixed(versions) : learned;
  if (!pools.empty() && pools.front().episodes == 0) return pools.front().version;

  std::int64_t episodes = 0;
  for (const VersionSummary& version : versions) episodes += version.episodes;
  const auto due = [&](const Evidence& fixed) {
    return std::ranges::count(running, fixed.version) == 0 &&
           episodes >= kFirstTrial + kEpisodesPerTrial * fixed.episodes &&
           Optimism(fixed) > Mean(best);
  };
  const auto zero = std::ranges::find(versions, kZeroOrigin, &VersionSummary::origin);
  if (zero == versions.end()) {
    if (due({.version = -1})) return std::nullopt;
  } else if (due(Own(*zero))) {
    return zero->number;
  }
  if (due(Own(versions.front()))) return 0;
  if (!pools.empty() && episodes % kEpisodesPerComeback == 0) return pools.front().version;
  if (!fallen_back || zero == versions.end()) return best.version;
  // Whichever succeeded first must not keep the other from being tried.
  return std::ranges::max({best, Own(versions.front()), Own(*zero)}, {}, Optimism).version;
}

}  // namespace nudge
