#pragma once

#include <grpcpp/client_context.h>

#include <chrono>
#include <functional>
#include <future>
#include <memory>
#include <type_traits>
#include <utility>

#include "absl/status/status.h"
#include "nudge/v1/worker.grpc.pb.h"
#include "transport/settings.h"

namespace nudge {

// A call to a worker that is under way, so that one thread can keep several workers busy.
// Destroying it cancels it.
template <typename Request, typename Response>
class WorkerCall {
 public:
  // `start` is given the arguments of one of the stub's asynchronous methods.
  template <typename Start>
  WorkerCall(Request request, std::chrono::duration<double> timeout, Start start)
      : request_(std::move(request)) {
    using Clock = std::chrono::system_clock;
    context_.set_deadline(Clock::now() + std::chrono::duration_cast<Clock::duration>(timeout));
    const auto promise = std::make_shared<std::promise<absl::Status>>();
    status_ = promise->get_future();
    start(&context_, &request_, &response_,
          [promise](const grpc::Status& status) { promise->set_value(FromGrpc(status)); });
  }
  WorkerCall(const WorkerCall&) = delete;

  ~WorkerCall() {
    if (!Ended()) context_.TryCancel();
    status_.wait();
  }

  bool Ended(std::chrono::milliseconds within = {}) const {
    return status_.wait_for(within) == std::future_status::ready;
  }

  // Blocks until the call ends, or `give_up`, which is asked ten times a second, says so.
  absl::Status Wait(const std::function<bool()>& give_up) const {
    do {
      if (Ended(std::chrono::milliseconds(100))) return status_.get();
    } while (!give_up || !give_up());
    return absl::CancelledError("the wait for a worker was cancelled");
  }

  const Response& response() const { return response_; }

 private:
  grpc::ClientContext context_;
  Request request_;
  Response response_;
  std::shared_future<absl::Status> status_;
};

}  // namespace nudge
