// Choosing among versions by their outcomes. Every list is a task's versions, oldest first.
//
// Episodes are scarce, so there are few candidates. The learned versions are pooled into runs of
// neighbours, each standing for its newest version. Beside them stand the fixed ones: the untouched
// policy, zero noise and any constant tickets.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "domain/reports.h"

namespace nudge {

// Fills in each version's 95% Wilson interval of unaided success.
void AddIntervals(std::span<VersionSummary> versions);

struct Evidence {
  std::int64_t version = 0;
  std::int64_t episodes = 0;  // of its whole pool
  std::int64_t successes = 0;
  double autonomy = 0;  // summed over its episodes
};

// The pools of learned versions, newest first. Versions from before the learner last started anew
// are left out: they have seen an episode that was since discarded or relabelled.
std::vector<Evidence> Pools(std::span<const VersionSummary> versions);

// The newest pool, unless an older one is clearly better, it never succeeded even with help, or a
// fixed version succeeds unaided as often or needs far less help: the burden of proof is on
// learning. Zero noise and tickets bear it too, against the untouched policy.
Evidence BestEvidenced(std::span<const VersionSummary> versions);

// What a session runs next: mostly the best-evidenced, but with a few trials of the untouched
// policy and zero noise while they could still be better, and of the newest learned version while
// it is not in use. A version that some robot is `running` gets no second trial meanwhile. Empty
// if zero noise is due a trial but is not a version yet.
std::optional<std::int64_t> NextToRun(std::span<const VersionSummary> versions,
                                      std::span<const std::int64_t> running = {});

}  // namespace nudge
