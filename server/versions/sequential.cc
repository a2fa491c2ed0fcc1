#include "server/versions/sequential.h"

#include <algorithm>
#include <cmath>

namespace nudge {
namespace {

// A version is dropped once another leads it by kLeadPerRoot · sqrt(planned episodes) successes,
// which is 4 for 30 episodes.
constexpr double kLeadPerRoot = 0.75;
constexpr std::int64_t kSmallestLead = 3;

constexpr double kFactorForDifference = 40;
constexpr double kFactorForGoal = 20;

std::int64_t Failures(Tally tally) { return tally.episodes - tally.successes; }

double LogFactorial(std::int64_t n) {
  int sign = 0;  // std::lgamma writes this to a global variable
  return lgamma_r(static_cast<double>(n + 1), &sign);
}

double LogChoose(std::int64_t n, std::int64_t k) {
  return LogFactorial(n) - LogFactorial(k) - LogFactorial(n - k);
}

// The chance of one sequence with these counts, averaged over a uniform rate.
double LogEvidence(std::int64_t successes, std::int64_t failures) {
  return LogFactorial(successes) + LogFactorial(failures) - LogFactorial(successes + failures + 1);
}

// Window j may err 2 / (j (j + 1)) times as often as the first, so all later windows together err
// no more often than the first.
bool IsEnough(double factor, double needed, std::int64_t window) {
  return factor >= needed * static_cast<double>(window * (window + 1)) / 2;
}

}  // namespace

bool CanDrop(Tally other, Tally leader, std::int64_t planned) {
  // Episodes that one has had more than the other count against the lead.
  const std::int64_t lead =
      std::min(leader.successes - other.successes, Failures(other) - Failures(leader));
  return lead >=
         std::max<std::int64_t>(kSmallestLead, std::llround(kLeadPerRoot * std::sqrt(planned)));
}

bool ShownHigher(Tally higher, Tally lower, std::int64_t window) {
  // The marginal likelihood over all pairs of rates in which `higher` has the higher one. The
  // posterior probability that a rate exceeds x equals the probability of at most `successes` heads
  // in `episodes` + 1 tosses of a coin with bias x.
  const std::int64_t tosses = higher.episodes + 1;
  const double common =
      LogEvidence(higher.successes + lower.successes, Failures(higher) + Failures(lower));
  const double own = LogEvidence(higher.successes, Failures(higher));
  double factor = 0;
  for (std::int64_t heads = 0; heads <= higher.successes; ++heads) {
    const double ways = LogChoose(tosses, heads);
    factor += 2 * std::exp(own + ways +
                           LogEvidence(lower.successes + heads, Failures(lower) + tosses - heads) -
                           common);
  }
  return IsEnough(factor, kFactorForDifference, window);
}

bool ShownAbove(Tally tally, double goal, std::int64_t window) {
  if (goal <= 0 || goal >= 1) return goal <= 0 && tally.successes > 0;
  // The likelihood averaged over the rates above the goal, against that at the goal itself.
  const std::int64_t tosses = tally.episodes + 1;
  const double own = LogEvidence(tally.successes, Failures(tally));
  double factor = 0;
  for (std::int64_t heads = 0; heads <= tally.successes; ++heads) {
    const double ways = LogChoose(tosses, heads);
    factor += std::exp(own + ways +
                       static_cast<double>(tally.successes - heads) * std::log((1 - goal) / goal));
  }
  return IsEnough(factor, kFactorForGoal, window);
}

bool ShownBelow(Tally tally, double goal, std::int64_t window) {
  return ShownAbove({tally.episodes, Failures(tally)}, 1 - goal, window);
}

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

}  // namespace nudge
