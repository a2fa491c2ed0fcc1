#pragma once

#include "server/console/dashboard_cache.h"
#include "server/console/http.h"

namespace nudge::console {

// Every task's figures as they are now, in Prometheus's text format.
absl::StatusOr<Response> Metrics(Operations& operations, DashboardCache& dashboard,
                                 storage::Database& database);

}  // namespace nudge::console
