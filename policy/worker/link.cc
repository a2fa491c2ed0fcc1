#include "policy/worker/link.h"

#include "proto/convert.h"

namespace nudge {
namespace {

template <typename Request>
Request RequestTo(const WorkerLink& link, bool urgent) {
  Request request;
  request.mutable_caller()->set_instance(link.description.instance());
  request.mutable_caller()->set_urgent(urgent);
  return request;
}

}  // namespace

std::unique_ptr<EncodeCall> WorkerLink::Encode(std::span<const Observation> observations,
                                               const std::string& instruction, bool urgent) const {
  auto request = RequestTo<v1::EncodeRequest>(*this, urgent);
  request.set_instruction(instruction);
  AppendProtos(observations, request.mutable_observations());
  return std::make_unique<EncodeCall>(std::move(request), timeout, [&](const auto&... arguments) {
    stub->async()->Encode(arguments...);
  });
}

std::unique_ptr<FlowCall> WorkerLink::Flow(std::span<const std::uint64_t> handles, const Matrix& x,
                                           std::optional<float> t, bool urgent) const {
  auto request = RequestTo<v1::FlowRequest>(*this, urgent);
  request.mutable_handles()->Add(handles.begin(), handles.end());
  request.mutable_x()->Add(x.data(), x.data() + x.size());
  request.set_t(t.value_or(0));
  return std::make_unique<FlowCall>(std::move(request), timeout, [&](const auto&... arguments) {
    t ? stub->async()->Velocity(arguments...) : stub->async()->Decode(arguments...);
  });
}

}  // namespace nudge
