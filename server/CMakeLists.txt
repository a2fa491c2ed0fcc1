nudge_library(server COLD
  PUBLIC nudge::rpc
  PRIVATE gRPC::grpc++_reflection nudge::transport spdlog::spdlog)
