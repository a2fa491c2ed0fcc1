#pragma once

#include "domain/reports.h"
#include "storage/tasks.h"

namespace nudge {

// Why learning has stalled, or that it has not, from the newest version's fit and the last
// episodes.
absl::StatusOr<Diagnosis> Diagnose(storage::Connection& sql, storage::TaskId task);

}  // namespace nudge
