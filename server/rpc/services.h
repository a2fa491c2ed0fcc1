// The gRPC handlers. Each converts the request, makes one call and converts the result.
#pragma once

#include <memory>

#include "server/rpc/operations.h"

namespace grpc {
class Service;
}

namespace nudge {

std::unique_ptr<grpc::Service> MakeOperatorService(Operations& operations);
std::unique_ptr<grpc::Service> MakeRobotService(storage::Database& database, TaskRegistry& registry,
                                                Pipeline& pipeline);

}  // namespace nudge
