// Sequential tests of unaided success, which stay valid however often they are checked. A
// fixed-sample test does not: repeated after every episode, it eventually finds a difference by
// chance.
#pragma once

#include <cstdint>
#include <span>

#include "domain/reports.h"

namespace nudge {

struct Tally {
  std::int64_t episodes = 0;
  std::int64_t successes = 0;  // with no takeover
};

// Whether an evaluation of `planned` episodes for each version can drop `other`. This is Wald's
// sequential probability ratio test for paired episodes, which needs only the lead in successes. If
// the odds of success of `other` are really r times those of `leader`, then a lead of d ever
// occurs with a chance of at most r^−d. A longer evaluation asks for a larger lead.
bool CanDrop(Tally other, Tally leader, std::int64_t planned);

// Whether `higher` has been shown to have the higher rate: the Bayes factor against one common
// rate, with uniform priors, is at least 40. The chance that luck ever gets it there is about 2.5%.
//
// Where the tallies come from a sliding window, `window` counts the windows' worth of episodes so
// far, from 1. Later windows need more evidence, so that all of them together at most double
// the chance of an error.
bool ShownHigher(Tally higher, Tally lower, std::int64_t window = 1);

// Whether the rate has been shown to be above `goal`, in the same way. If it is not, the chance of
// ever saying so is at most 5%.
bool ShownAbove(Tally tally, double goal, std::int64_t window = 1);
bool ShownBelow(Tally tally, double goal, std::int64_t window = 1);

// Fills in each version's 95% Wilson interval. It is for display, and no decision rests on it.
void AddIntervals(std::span<VersionSummary> versions);

}  // namespace nudge
