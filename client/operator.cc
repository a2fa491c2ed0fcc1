#include "client/operator.h"

#include <grpcpp/channel.h>

#include <future>

#include "actor/actor.h"
#include "domain/episodes_file.h"
#include "domain/file.h"
#include "domain/status_macros.h"
#include "domain/validation.h"
#include "nudge/v1/operator.grpc.pb.h"
#include "proto/convert.h"
#include "proto/transport.h"

namespace nudge {
namespace {

using Service = class v1::OperatorService::Stub::async;

constexpr Seconds kCallTimeout(60);

template <typename Request>
Request About(const std::string& task) {
  OrThrow(CheckName("the task's name", task));
  Request request;
  request.set_task(task);
  return request;
}

v1::VersionRequest AboutVersion(const std::string& task, std::optional<std::int64_t> version) {
  auto request = About<v1::VersionRequest>(task);
  if (version) request.set_version(*version);
  return request;
}

v1::LabelEpisodeRequest AboutEpisode(const std::string& task, const std::string& episode) {
  OrThrow(CheckName("the episode's id", episode));
  auto request = About<v1::LabelEpisodeRequest>(task);
  request.set_episode(episode);
  return request;
}

}  // namespace

class Operator::Calls {
 public:
  Calls(std::string address, WaitHook hook)
      : address_(std::move(address)),
        hook_(std::move(hook)),
        channel_(OpenChannel(address_)),
        stub_(channel_) {}

  template <typename Request, typename Reply>
  Reply Call(void (Service::*method)(grpc::ClientContext*, const Request*, Reply*,
                                     std::function<void(grpc::Status)>),
             const Request& request, Seconds timeout = kCallTimeout) {
    grpc::ClientContext context;
    Reply reply;
    const auto finished = std::make_shared<std::promise<grpc::Status>>();
    std::future<grpc::Status> result = finished->get_future();
    (stub_.async()->*method)(&context, &request, &reply, [finished](grpc::Status status) {
      finished->set_value(std::move(status));
    });
    Await(result, context, timeout);
    return reply;
  }

 private:
  // However it ends, gRPC has let go of the call's arguments by then.
  void Await(std::future<grpc::Status>& result, grpc::ClientContext& context, Seconds timeout) {
    try {
      if (!WaitInSlices(timeout, hook_, [&](Seconds slice) {
            return result.wait_for(slice) == std::future_status::ready;
          })) {
        throw Error(absl::DeadlineExceededError(absl::StrCat(
            "the server at ", address_, " had not finished after ", timeout.count(), " s")));
      }
    } catch (...) {
      context.TryCancel();
      result.wait();
      throw;
    }
    const absl::Status status = FromGrpc(result.get());
    if (absl::IsUnavailable(status) && channel_->GetState(false) != GRPC_CHANNEL_READY) {
      throw Error(absl::UnavailableError(absl::StrCat(
          "cannot reach a server at ", address_, "; check that nudge-server is running there")));
    }
    OrThrow(status);
  }

  const std::string address_;
  const WaitHook hook_;
  const std::shared_ptr<grpc::Channel> channel_;
  v1::OperatorService::Stub stub_;
};

Operator::Operator(std::string address, WaitHook while_waiting)
    : calls_(std::make_shared<Calls>(std::move(address), std::move(while_waiting))) {}

SessionStatus Operator::StartSession(const SessionRequest& request) const {
  OrThrow(CheckName("the task's name", request.task));
  if (!request.policy.empty()) OrThrow(CheckName("the policy's name", request.policy));
  OrThrow(CheckInstruction(request.instruction));
  return FromProto(calls_->Call(&Service::StartSession, ToProto(request)));
}

SessionStatus Operator::StopSession(const std::string& task) const {
  return FromProto(calls_->Call(&Service::StopSession, About<v1::TaskRequest>(task)));
}

SessionStatus Operator::Status(const std::string& task) const {
  return FromProto(calls_->Call(&Service::GetSession, About<v1::TaskRequest>(task)));
}

std::vector<SessionStatus> Operator::ListSessions() const {
  return FromProto(calls_->Call(&Service::ListSessions, v1::ListSessionsRequest()).items());
}

SessionStatus Operator::Wait(const std::string& task, std::optional<Seconds> timeout) const {
  return FromProto(calls_->Call(&Service::WaitSession, About<v1::TaskRequest>(task),
                                timeout.value_or(Seconds::max())));
}

SessionStatus Operator::Evaluate(const EvaluationRequest& request) const {
  OrThrow(CheckName("the task's name", request.task));
  return FromProto(calls_->Call(&Service::Evaluate, ToProto(request)));
}

ImportReport Operator::Import(const std::string& task, const std::filesystem::path& file) const {
  const PolicySpec policy =
      FromProto(calls_->Call(&Service::GetPolicy, About<v1::TaskRequest>(task)));
  const std::vector<Record> records =
      OrThrow(At(file.string(), ReadEpisodes(OrThrow(TensorFile::Read(file)), task, policy)));
  ImportReport report;
  for (auto record = records.begin(); record != records.end();) {
    auto request = About<v1::ImportRequest>(task);
    for (std::size_t bytes = 0; record != records.end() && bytes < kUploadBytes; ++record) {
      *request.add_records() = ToProto(*record);
      bytes += SizeOf(*record);
      ++(std::holds_alternative<Tick>(*record) ? report.ticks : report.episodes);
    }
    report.new_ticks += calls_->Call(&Service::Import, request).new_ticks();
  }
  return report;
}

std::vector<EpisodeSummary> Operator::ListEpisodes(const std::string& task) const {
  return FromProto(calls_->Call(&Service::ListEpisodes, About<v1::TaskRequest>(task)).items());
}

EpisodeSummary Operator::Relabel(const std::string& task, const std::string& episode,
                                 Outcome outcome) const {
  auto request = AboutEpisode(task, episode);
  request.set_outcome(static_cast<v1::Outcome>(outcome));
  return FromProto(calls_->Call(&Service::LabelEpisode, request));
}

EpisodeSummary Operator::Discard(const std::string& task, const std::string& episode,
                                 bool discard) const {
  auto request = AboutEpisode(task, episode);
  request.set_discard(discard);
  return FromProto(calls_->Call(&Service::LabelEpisode, request));
}

std::vector<VersionSummary> Operator::ListVersions(const std::string& task) const {
  return FromProto(calls_->Call(&Service::ListVersions, About<v1::TaskRequest>(task)).items());
}

PulledActor Operator::Pull(const std::string& task, std::optional<std::int64_t> version,
                           const std::filesystem::path& file) const {
  PulledActor pulled = FromProto(calls_->Call(&Service::PullActor, AboutVersion(task, version)));
  OrThrow(Actor::Parse(pulled.file).status());
  if (!file.empty()) OrThrow(WriteFile(file, pulled.file));
  return pulled;
}

SessionStatus Operator::Pin(const std::string& task, std::int64_t version) const {
  return FromProto(calls_->Call(&Service::PinVersion, AboutVersion(task, version)));
}

SessionStatus Operator::Unpin(const std::string& task) const {
  return FromProto(calls_->Call(&Service::PinVersion, AboutVersion(task, std::nullopt)));
}

}  // namespace nudge
