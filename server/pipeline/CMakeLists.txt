nudge_library(pipeline
  PUBLIC nudge::learning nudge::maintenance
  PRIVATE nudge::versions nudge_eigen spdlog::spdlog)
