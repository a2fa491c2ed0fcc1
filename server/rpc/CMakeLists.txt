nudge_library(rpc
  PUBLIC nudge::pipeline
  PRIVATE nudge::transport nudge::versions spdlog::spdlog)
