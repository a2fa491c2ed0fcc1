nudge_library(maintenance
  PUBLIC nudge::registry
  PRIVATE nudge::versions spdlog::spdlog)
