// The decisions that follow from server/versions/model.h. Every list is a task's versions, oldest
// first. A version that is `pruned` is never chosen, but its episodes still inform its neighbours.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "domain/reports.h"

namespace nudge {

struct Deployment {
  std::int64_t version = 0;
  double estimate = 0;  // its posterior mean
  double frozen_estimate = 0;
};

// What robots run outside a session, and what a pull gives: the highest posterior mean among the
// frozen policy and the versions that have proven themselves. Such a version has succeeded unaided,
// and is unlikely to be much worse than the frozen policy.
Deployment ChooseDeployment(std::span<const VersionSummary> versions);

// The newest learned version, or 0 if there is none.
std::int64_t ChooseLatest(std::span<const VersionSummary> versions);

// Chooses the version that a session runs next. The learned actor and the two baselines (the frozen
// policy and zero noise) each get one of the first episodes. After that, it picks whichever of
// those three and the deployed version has the highest upper confidence bound, so a weaker
// candidate runs only while it could still be the best. A baseline that is not the deployed version
// is not chosen while some robot is already `running` it.
//
// Empty if the choice is zero noise and no version has been created for it yet.
std::optional<std::int64_t> ChooseNextToRun(std::span<const VersionSummary> versions,
                                            std::span<const std::int64_t> running = {});

// The versions whose weights pruning keeps: the newest, the deployed one, and the runners-up that
// more episodes could put in its place.
std::vector<std::int64_t> ChooseWorthKeeping(std::span<const VersionSummary> versions);

}  // namespace nudge
