nudge_library(pipeline OPTIMIZE 1
  PUBLIC nudge::learning nudge::maintenance
  PRIVATE nudge::versions nudge_eigen spdlog::spdlog)
