#include "server/review/diagnosis.h"

#include <algorithm>
#include <span>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "storage/versions.h"

namespace nudge {
namespace {

using storage::RecentEpisode;
using Episodes = std::span<const RecentEpisode>;

// Learning has succeeded once kSucceeding of the last kFew episodes succeed unaided.
constexpr std::ptrdiff_t kFew = 10;
constexpr std::ptrdiff_t kSucceeding = 8;

// Learning has levelled off if at most half of the last kMany episodes succeed unaided, and that is
// fewer than kLeastGain more than in the kMany before them.
constexpr std::ptrdiff_t kMany = 15;
constexpr std::ptrdiff_t kLeastGain = 3;

constexpr double kContradicted = 0.25;
constexpr double kUnreachable = 0.5;

constexpr const char* kFineTune =
    "Fine-tune the policy on the corrections (`nudge-lerobot export --corrections`), and then "
    "fork this task to the new checkpoint (`nudge task fork`, or `nudge-lerobot --fork`).";

std::ptrdiff_t CountUnaided(Episodes episodes) {
  return std::ranges::count_if(episodes, [](const RecentEpisode& episode) {
    return episode.succeeded && !episode.had_takeover;
  });
}

// Returns an empty string unless learning has levelled off.
std::string DescribePlateau(Episodes recent) {
  if (std::ranges::count_if(recent, &RecentEpisode::is_evidence) < 2 * kMany) return "";
  const auto now = CountUnaided(recent.first(kMany)), before = CountUnaided(recent.last(kMany));
  if (2 * now > kMany || now - before >= kLeastGain) return "";
  return absl::StrFormat(
      "Learning has levelled off: %d of the last %d episodes succeeded unaided, and %d of the %d "
      "before.",
      now, kMany, before, kMany);
}

// Whether the robot has had no chance to show what it can do.
bool NeverLeftAlone(Episodes last) {
  return std::ranges::all_of(last, &RecentEpisode::had_takeover) &&
         (std::ssize(last) == kFew || std::ranges::none_of(last, &RecentEpisode::is_evidence));
}

Diagnosis Diagnose(const Fit& fit, Episodes recent) {
  const Episodes last = recent.first(std::min(kFew, std::ssize(recent)));
  if (CountUnaided(last) >= kSucceeding) {
    return {"succeeding",
            absl::StrFormat("%d of the last %d episodes succeeded unaided.", CountUnaided(last),
                            last.size()),
            "Confirm it with `nudge session evaluate`, and then pull the actor."};
  }
  if (fit.contradicted >= kContradicted) {
    return {
        "contradictory",
        absl::StrFormat("%.0f%% of the recent corrections contradict others from nearly the "
                        "same state, most of all in episodes %s.",
                        100 * fit.contradicted, absl::StrJoin(fit.contradicting_episodes, " and ")),
        "Watch those two episodes, discard the wrong one, and correct consistently from now on.",
        fit.contradicting_episodes};
  }
  if (fit.unreachable >= kUnreachable) {
    return {
        "unreachable",
        absl::StrFormat("No noise makes the policy produce %.0f%% of the corrections, so the actor "
                        "can only approximate them.",
                        100 * fit.unreachable),
        kFineTune};
  }
  if (fit.error < fit.frozen_error && NeverLeftAlone(last)) {
    return {
        "needs-unaided",
        "The actor is closer to the corrections than the frozen policy is, but no recent episode "
        "ran without a takeover, so nothing shows whether it can do the task.",
        "Let the robot run a few episodes to their end, even if it fails."};
  }
  if (std::string plateau = DescribePlateau(recent); !plateau.empty()) {
    return {"levelled-off", std::move(plateau), kFineTune};
  }
  return {
      "improving",
      fit.held_out == 0 || fit.frozen_error == 0
          ? "Learning has begun."
          : absl::StrFormat("On held-out corrections, the actor's error is %.0f%% of the frozen "
                            "policy's, and nothing shows that learning has stalled.",
                            100 * fit.error / fit.frozen_error),
      "Carry on, and take over when the robot is about to fail."};
}

}  // namespace

absl::StatusOr<Diagnosis> Diagnose(storage::Connection& sql, storage::TaskId task) {
  NUDGE_ASSIGN_OR_RETURN(const auto fits, storage::ListFits(sql, task, 1));
  NUDGE_ASSIGN_OR_RETURN(const VersionSummary latest, storage::LatestLearned(sql, task));
  if (latest.origin == kPriorOrigin) {
    return Diagnosis{"waiting", "Nothing has been learned yet.",
                     "Take over when the robot is about to fail."};
  }
  NUDGE_ASSIGN_OR_RETURN(const auto recent, storage::RecentEpisodes(sql, task, 2 * kMany));
  return Diagnose(fits.empty() ? Fit() : fits[0], recent);
}

}  // namespace nudge
