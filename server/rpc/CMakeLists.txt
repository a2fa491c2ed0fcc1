nudge_library(rpc
  PUBLIC nudge::versions nudge::pipeline
  PRIVATE nudge::review nudge::transport spdlog::spdlog)
