#include "transport/settings.h"

#include "transport/channel.h"

namespace nudge {

std::shared_ptr<grpc::Channel> OpenChannel(const std::string& address) {
  return OpenChannelTo(Peer::kServer, address);
}

grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), std::string(status.message())};
}

absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

}  // namespace nudge
