#pragma once

#include "absl/status/status.h"
#include "storage/connection.h"

namespace nudge::storage {

// Brings an empty or older database to the current schema, in one transaction. A newer one, or
// another program's, is refused before anything is written.
absl::Status Migrate(Connection& sql);

}  // namespace nudge::storage
