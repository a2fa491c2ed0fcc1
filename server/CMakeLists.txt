nudge_library(server OPTIMIZE 0
  PUBLIC nudge::rpc
  PRIVATE gRPC::grpc++_reflection nudge::transport spdlog::spdlog)
