nudge_library(rpc OPTIMIZE 1
  PUBLIC nudge::pipeline
  PRIVATE nudge::transport nudge::versions spdlog::spdlog)
