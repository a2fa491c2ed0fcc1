nudge_library(registry
  PUBLIC nudge::tasks
  PRIVATE nudge::versions spdlog::spdlog)
