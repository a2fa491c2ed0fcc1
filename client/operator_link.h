#pragma once

#include <grpcpp/channel.h>

#include <filesystem>
#include <future>
#include <memory>
#include <string>

#include "client/error.h"
#include "domain/mutex.h"
#include "domain/validation.h"
#include "domain/waiting.h"
#include "nudge/v1/operator.grpc.pb.h"

namespace nudge {

// Checks the task's name, and returns a request of the given type with that name set.
template <typename Request>
Request About(const std::string& task) {
  OrThrow(CheckName("the task's name", task));
  Request request;
  request.set_task(task);
  return request;
}

// An operator's connection to the server, with its timeouts. Every call blocks and throws Error.
// Any thread may call it.
class OperatorLink {
 public:
  using Service = class v1::OperatorService::Stub::async;

  template <typename Request, typename Reply>
  using Method = void (Service::*)(grpc::ClientContext*, const Request*, Reply*,
                                   std::function<void(grpc::Status)>);

  static constexpr Seconds kTimeout{60};

  OperatorLink(std::string address, WaitHook hook);

  template <typename Request, typename Reply>
  Reply Call(Method<Request, Reply> method, const Request& request, Seconds timeout = kTimeout) {
    const std::shared_ptr<grpc::Channel> channel = Channel();
    v1::OperatorService::Stub stub(channel);
    grpc::ClientContext context;
    Reply reply;
    const auto finished = std::make_shared<std::promise<grpc::Status>>();
    std::future<grpc::Status> result = finished->get_future();
    (stub.async()->*method)(&context, &request, &reply, [finished](grpc::Status status) {
      finished->set_value(std::move(status));
    });
    Check(*channel, Await(result, context, timeout));
    return reply;
  }

  // For a call whose request or reply may be long. It times out only while no data moves.
  template <typename Reply>
  Reply Transfer(const char* name, const google::protobuf::MessageLite& request) {
    Reply reply;
    InPieces(name, request, reply, [] {}, kTimeout);
    return reply;
  }

  // Gives each part to `take`, on another thread.
  void ReadBackup(const std::function<void(const v1::BackupPart&)>& take);

 private:
  // Reuses the last channel until it fails to connect. A new one resolves the server's name again.
  std::shared_ptr<grpc::Channel> Channel();

  // Gives a server on this machine a moment to start, as after `nudge-server &` in a script.
  void AwaitLocalServer() const;

  // Reads each reply into `reply` and calls `take`.
  void InPieces(const char* name, const google::protobuf::MessageLite& request,
                google::protobuf::MessageLite& reply, const std::function<void()>& take,
                Seconds timeout);

  // Waits for a call to end. Whether it returns or throws, gRPC no longer uses the call's
  // arguments.
  absl::Status Await(std::future<grpc::Status>& result, grpc::ClientContext& context,
                     Seconds timeout, const LastProgress& progress = {}) const;

  void Check(grpc::Channel& channel, const absl::Status& status);

  const std::string address_;
  const std::filesystem::path credentials_;
  const WaitHook hook_;
  Mutex mutex_;
  std::shared_ptr<grpc::Channel> channel_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace nudge
