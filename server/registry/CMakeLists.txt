nudge_library(registry OPTIMIZE g
  PUBLIC nudge::tasks
  PRIVATE nudge::versions spdlog::spdlog)
