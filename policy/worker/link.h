#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "domain/tick.h"
#include "inversion/velocity_field.h"
#include "policy/worker/call.h"
#include "policy/worker_runtime.h"

namespace nudge {

using DescribeCall = WorkerCall<v1::DescribeRequest, v1::WorkerDescription>;
using EncodeCall = WorkerCall<v1::EncodeRequest, v1::EncodeResponse>;
using FlowCall = WorkerCall<v1::FlowRequest, v1::FlowResponse>;

// One run of one worker process, as it described itself. It never changes.
struct WorkerLink {
  std::unique_ptr<EncodeCall> Encode(std::span<const Observation> observations,
                                     const std::string& instruction, bool urgent) const;

  // The velocity at time `t`, or without one a whole decode.
  std::unique_ptr<FlowCall> Flow(std::span<const std::uint64_t> handles, const Matrix& x,
                                 std::optional<float> t, bool urgent) const;

  std::string address;
  std::shared_ptr<v1::WorkerService::Stub> stub;
  v1::WorkerDescription description;
  std::chrono::duration<double> timeout{};
};

}  // namespace nudge
