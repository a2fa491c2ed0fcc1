nudge_library(rpc
  PUBLIC nudge::versions nudge::pipeline
  PRIVATE nudge::transport spdlog::spdlog)
