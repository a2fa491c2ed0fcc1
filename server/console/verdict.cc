#include "server/console/verdict.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "absl/strings/str_format.h"
#include "server/console/curve.h"

namespace nudge::console {
namespace {

constexpr std::int64_t kWindow = 30;
constexpr std::int64_t kOwnWindow = 100;

// A version needs this many episodes of its own to count as having reached the goal. With fewer,
// some among thousands of versions would reach it by luck.
constexpr std::int64_t kFewestOwn = 20;

// How many windows of this size the episodes have begun.
std::int64_t WindowNumber(std::int64_t episodes, std::int64_t size) {
  return std::max<std::int64_t>(1, (episodes + size - 1) / size);
}

std::string Count(const Rate& rate) { return absl::StrCat(rate.successes, " of ", rate.episodes); }

// Rounded outwards, so that a bound never seems to meet a goal that it misses.
std::string Range(const Rate& rate) {
  const Interval interval = rate.interval();
  return absl::StrFormat("%.0f–%.0f%%", std::floor(100 * interval.low),
                         std::ceil(100 * interval.high - 1e-9));
}

// The chosen version if it has reached the goal, else the newest that has.
std::optional<std::int64_t> Proven(const Findings& findings, double goal, std::int64_t chosen) {
  std::optional<std::int64_t> proven;
  for (const auto& [version, tried] : findings.well_tried) {
    if (ShownAbove(tried.rate, goal, tried.window) && proven != chosen) proven = version;
  }
  return proven;
}

// Describes the newest learned version that has enough episodes, so that the operator sees the
// result of an evaluation that narrowly missed the goal.
std::string NewestTried(const Findings& findings) {
  for (const auto& [version, tried] : std::views::reverse(findings.well_tried)) {
    if (!tried.learned) continue;
    return absl::StrCat(" Version ", version, " has ", Count(tried.rate), " (", Range(tried.rate),
                        ").");
  }
  return "";
}

}  // namespace

Findings Findings::Of(std::span<const storage::IndexedEpisode> episodes,
                      std::span<const VersionSummary> versions) {
  Findings findings;
  std::vector<Rate> own(versions.size());
  std::int64_t learned_episodes = 0;
  for (const storage::IndexedEpisode& episode : std::views::reverse(episodes)) {
    if (!episode.counts || episode.version < 0 || episode.version >= std::ssize(own)) continue;
    if (own[episode.version].episodes < kOwnWindow) own[episode.version].Add(episode);
    if (!RanLearned(episode, versions)) continue;
    ++learned_episodes;
    if (findings.earlier.episodes < kWindow) {
      (findings.recent.episodes < kWindow ? findings.recent : findings.earlier).Add(episode);
    }
  }
  findings.window = WindowNumber(learned_episodes, kWindow);
  if (!own.empty()) findings.frozen = own.front();
  for (std::int64_t number = 0; number < std::ssize(own); ++number) {
    if (own[number].episodes >= kFewestOwn && !versions[number].pruned) {
      findings.well_tried[number] = {own[number], IsLearned(versions[number]),
                                     WindowNumber(versions[number].episodes, kOwnWindow)};
    }
  }
  return findings;
}

Answer IsItGettingBetter(const Findings& findings) {
  const auto& [recent, earlier, frozen, window, well_tried] = findings;
  if (recent.episodes == 0) {
    return {"unclear", "Too early to say", "No learned version has finished an episode yet."};
  }
  const std::string lately =
      absl::StrCat("Learned versions succeeded unaided in ", recent.successes, " of their last ",
                   recent.episodes, recent.episodes == 1 ? " episode" : " episodes");
  const std::string against =
      frozen.episodes == 0
          ? lately + ". The frozen policy has not been tried."
          : absl::StrCat(lately, ", and the frozen policy in ", Count(frozen), ".");
  if (ShownHigher(frozen, recent, window))
    return {"worse", "Worse than the frozen policy", against};
  if (ShownHigher(earlier, recent, window)) {
    return {"slipping", "Slipping", absl::StrCat(lately, ", down from ", Count(earlier), ".")};
  }
  const bool rising = ShownHigher(recent, earlier, window);
  if (ShownHigher(recent, frozen, window)) {
    return {"better", rising ? "Better, and rising" : "Better than the frozen policy", against};
  }
  if (rising) {
    return {"unclear", "Rising",
            absl::StrCat(lately, ", up from ", Count(earlier),
                         ". They have not been shown to beat the frozen policy.")};
  }
  return {"unclear", "Cannot tell yet",
          against +
              " That is not enough to show a difference. An evaluation gives both more episodes."};
}

Answer MayIStop(const Findings& findings, double goal, std::int64_t chosen,
                std::int64_t evaluation_episodes) {
  if (evaluation_episodes > 0) {
    return {"evaluating", "Evaluating",
            absl::StrCat("Learning is paused while the robots take turns with the candidates. "
                         "Episodes remaining: ",
                         evaluation_episodes, " at most.")};
  }
  const std::string aim = absl::StrFormat("%g%%", 100 * goal);
  const Rate& recent = findings.recent;
  const bool falls_short = ShownBelow(recent, goal, findings.window);
  if (const auto proven = Proven(findings, goal, chosen)) {
    const auto& [rate, learned, window] = findings.well_tried.at(*proven);
    const std::string proof =
        absl::StrCat("Version ", *proven, " succeeded unaided in ", rate.successes, " of its last ",
                     rate.episodes, " episodes (", Range(rate), ")");
    if (falls_short && learned) {
      return {"evaluate", "Evaluate again",
              absl::StrCat(proof, ", but in recent episodes learned versions succeeded in ",
                           Count(recent), ". The scene may have changed."),
              proven};
    }
    return {"yes", *proven == chosen ? "Yes" : absl::StrCat("Yes, with version ", *proven),
            absl::StrCat(proof, ", which is above the goal of ", aim, ".",
                         *proven == chosen ? "" : " Pin it, or another version will be used."),
            proven};
  }
  if (recent.episodes == 0) {
    return {"no", "Not yet", absl::StrCat("No version has been shown to reach ", aim, ".")};
  }
  const std::string lately = absl::StrCat("Recent unaided success is ", Range(recent));
  const bool promising = recent.episodes == kWindow && recent.successes >= goal * kWindow;
  if (promising) {
    return {"evaluate", "Evaluate first",
            absl::StrCat(lately, ", but no single version has been shown to reach ", aim,
                         " in episodes of its own.", NewestTried(findings),
                         " Evaluating one version alone gives it the most episodes.")};
  }
  return {"no", "Not yet",
          absl::StrCat(lately,
                       falls_short ? ", which is below the goal of "
                                   : ", which may still be below the goal of ",
                       aim, ".")};
}

}  // namespace nudge::console
