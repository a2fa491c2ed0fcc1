#include "server/versions/rule.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "server/versions/model.h"

namespace nudge {
namespace {

// A version is not deployed if the probability that its success rate is more than kHarm below the
// frozen policy's exceeds kMostRisk.
constexpr double kMostRisk = 0.1;
constexpr double kHarm = 0.2;

// The upper confidence bound is mean + kOptimism · sqrt(ln(1 + n)) · standard deviation, for a task
// with n episodes. It grows with n, so a candidate with an unlucky start is tried again.
constexpr double kOptimism = 0.8;

// One for the frozen policy and one for the first learned version.
constexpr std::int64_t kEpisodesBeforeZeroNoise = 2;

constexpr std::size_t kRunnersUp = 10;

// The indices in `versions` of those that have weights and have succeeded unaided, best first.
std::vector<std::size_t> RankSuccessful(std::span<const VersionSummary> versions,
                                        std::span<const Belief> beliefs) {
  std::vector<std::pair<double, std::size_t>> ranked;
  for (std::size_t i = 1; i < versions.size(); ++i) {
    if (versions[i].successes > 0 && !versions[i].pruned) ranked.emplace_back(beliefs[i].Mean(), i);
  }
  std::ranges::sort(ranked, std::greater());
  const auto places = std::views::values(ranked);
  return {places.begin(), places.end()};
}

std::size_t Deployed(std::span<const VersionSummary> versions, std::span<const Belief> beliefs) {
  for (const std::size_t i : RankSuccessful(versions, beliefs)) {
    if (beliefs[i].Mean() <= beliefs[0].Mean()) break;
    if (beliefs[i].ChanceBelow(beliefs[0], kHarm) <= kMostRisk) return i;
  }
  return 0;
}

// The index of the newest learned version that has weights, or 0.
std::size_t Newest(std::span<const VersionSummary> versions) {
  std::size_t i = versions.size() - 1;
  while (i > 0 && (!IsLearned(versions[i]) || versions[i].pruned)) --i;
  return i;
}

}  // namespace

Deployment ChooseDeployment(std::span<const VersionSummary> versions) {
  const std::vector<Belief> beliefs = Posteriors(versions);
  const std::size_t best = Deployed(versions, beliefs);
  return {versions[best].number, beliefs[best].Mean(), beliefs[0].Mean()};
}

std::int64_t ChooseLatest(std::span<const VersionSummary> versions) {
  return versions[Newest(versions)].number;
}

std::optional<std::int64_t> ChooseNextToRun(std::span<const VersionSummary> versions,
                                            std::span<const std::int64_t> running) {
  const std::size_t newest = Newest(versions);
  std::int64_t episodes = 0;
  std::int64_t learned_episodes = 0;
  std::size_t zero = 0;
  for (std::size_t i = 0; i < versions.size(); ++i) {
    episodes += versions[i].episodes;
    learned_episodes += IsLearned(versions[i]) ? versions[i].episodes : 0;
    if (versions[i].origin == kZeroOrigin && !versions[i].pruned) zero = i;
  }
  if (episodes == 0 || (newest > 0 && learned_episodes == 0)) return versions[newest].number;
  if (zero == 0 && episodes >= kEpisodesBeforeZeroNoise) return std::nullopt;

  const std::vector<Belief> beliefs = Posteriors(versions);
  const std::size_t deployed = Deployed(versions, beliefs);
  const double optimism = kOptimism * std::sqrt(std::log(1.0 + episodes));
  const auto bound = [&](std::size_t i) -> double {
    const bool on_trial = i != newest && i != deployed;
    if (on_trial && std::ranges::count(running, versions[i].number) > 0) return -1;
    if (!IsLearned(versions[i]) && versions[i].episodes == 0) return INFINITY;
    return beliefs[i].Mean() + optimism * beliefs[i].Deviation();
  };
  return versions[std::ranges::max({newest, std::size_t{0}, zero, deployed}, {}, bound)].number;
}

std::vector<std::int64_t> ChooseWorthKeeping(std::span<const VersionSummary> versions) {
  const std::vector<Belief> beliefs = Posteriors(versions);
  std::vector<std::size_t> places = RankSuccessful(versions, beliefs);
  places.resize(std::min(places.size(), kRunnersUp));
  places.insert(places.end(), {Deployed(versions, beliefs), Newest(versions)});
  std::vector<std::int64_t> kept(places.size());
  std::ranges::transform(places, kept.begin(), [&](std::size_t i) { return versions[i].number; });
  return kept;
}

}  // namespace nudge
