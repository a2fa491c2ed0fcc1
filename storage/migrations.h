#pragma once

#include <span>

namespace nudge::storage {

// Entry N is the SQL that takes a database from schema N to N + 1.
std::span<const char* const> Migrations();

}  // namespace nudge::storage
