// The gRPC handlers. They convert, make one call and convert back.
#pragma once

#include <memory>

#include "server/operations.h"

namespace grpc {
class Service;
}

namespace nudge {

std::unique_ptr<grpc::Service> MakeOperatorService(Operations& operations);
std::unique_ptr<grpc::Service> MakeRobotService(storage::Database& database, Roster& roster,
                                                Pipeline& pipeline);

}  // namespace nudge
