nudge_library(rpc OPTIMIZE 1
  PUBLIC nudge::versions nudge::pipeline
  PRIVATE nudge::transport spdlog::spdlog)
