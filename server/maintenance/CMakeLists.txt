nudge_library(maintenance OPTIMIZE 0
  PUBLIC nudge::registry
  PRIVATE nudge::versions spdlog::spdlog)
