#include "domain/checksum.h"
#include "nudge/v1/operator.grpc.pb.h"
#include "proto/convert.h"
#include "server/rpc/services.h"
#include "transport/pieces.h"
#include "transport/settings.h"

namespace nudge {
namespace {

using Context = grpc::ServerContext;

template <typename Value, typename Message>
grpc::Status Reply(const absl::StatusOr<Value>& result, Message* reply) {
  if (result.ok()) *reply = ToProto(*result);
  return ToGrpc(result.status());
}

template <typename Value, typename Message>
grpc::Status Reply(const absl::StatusOr<std::vector<Value>>& result, Message* reply) {
  if (result.ok()) AppendProtos(*result, reply->mutable_items());
  return ToGrpc(result.status());
}

std::optional<std::int64_t> VersionOf(const v1::VersionRequest& request) {
  return request.has_version() ? std::optional(request.version()) : std::nullopt;
}

template <typename Writer>
absl::Status Send(std::ifstream& file, Writer& parts) {
  v1::BackupPart part;
  part.set_total_bytes(file.seekg(0, std::ios::end).tellg());
  file.seekg(0);
  Checksum checksum;
  for (std::int64_t left = part.total_bytes(); left > 0;) {
    std::string& data = *part.mutable_data();
    data.resize(std::min<std::int64_t>(left, kUploadBytes));
    if (!file.read(data.data(), std::ssize(data))) {
      return absl::UnavailableError("the server cannot read its copy of the database");
    }
    checksum.Add(data);
    left -= std::ssize(data);
    if (left == 0) part.set_checksum(checksum.Finish());
    if (!parts.Write(part)) return absl::CancelledError("the caller has disconnected");
  }
  return absl::OkStatus();
}

// Synchronous, so each call has a thread that it may block.
class OperatorService final : public v1::OperatorService::Service {
 public:
  explicit OperatorService(Operations& operations) : operations_(operations) {}

  grpc::Status StartSession(Context*, const v1::StartSessionRequest* request,
                            v1::SessionStatus* reply) override {
    return Reply(operations_.StartSession(FromProto(*request)), reply);
  }

  grpc::Status StopSession(Context*, const v1::TaskRequest* request,
                           v1::SessionStatus* reply) override {
    return Reply(operations_.StopSession(request->task()), reply);
  }

  grpc::Status GetSession(Context*, const v1::TaskRequest* request,
                          v1::SessionStatus* reply) override {
    return Reply(operations_.GetSession(request->task()), reply);
  }

  grpc::Status ListSessions(Context*, const v1::ListSessionsRequest*,
                            v1::SessionList* reply) override {
    return Reply(operations_.ListSessions(), reply);
  }

  grpc::Status WaitSession(Context* context, const v1::TaskRequest* request,
                           v1::SessionStatus* reply) override {
    return Reply(operations_.WaitSession(request->task(), [&] { return context->IsCancelled(); }),
                 reply);
  }

  grpc::Status Evaluate(Context*, const v1::EvaluationRequest* request,
                        v1::SessionStatus* reply) override {
    return Reply(operations_.Evaluate(FromProto(*request)), reply);
  }

  grpc::Status GetPolicy(Context*, const v1::TaskRequest* request, v1::PolicySpec* reply) override {
    return Reply(operations_.GetPolicy(request->task()), reply);
  }

  grpc::Status Import(Context*, const v1::ImportRequest* request, v1::ImportReply* reply) override {
    const auto stored =
        operations_.Import(request->task(), FromProto(request->records()), request->relabel());
    if (stored.ok()) {
      reply->set_new_ticks(stored->new_ticks);
      reply->set_relabelled(stored->relabelled);
    }
    return ToGrpc(stored.status());
  }

  grpc::Status Export(Context*, const v1::ExportRequest* request, v1::ExportReply* reply) override {
    const auto page = operations_.Export(
        request->task(),
        {request->episode(), request->first_tick(), request->images(), request->whole_task()});
    if (page.ok()) {
      AppendProtos(page->records, reply->mutable_records());
      reply->set_next_episode(page->next_episode);
      reply->set_next_tick(page->next_tick);
    }
    return ToGrpc(page.status());
  }

  grpc::Status ListEpisodes(Context*, const v1::TaskRequest* request,
                            v1::EpisodeList* reply) override {
    return Reply(operations_.ListEpisodes(request->task()), reply);
  }

  grpc::Status GetEpisode(Context*, const v1::EpisodeRequest* request,
                          v1::EpisodeDetail* reply) override {
    return Reply(operations_.GetEpisode(request->task(), request->episode()), reply);
  }

  grpc::Status CompareActions(Context*, const v1::ComparisonRequest* request,
                              v1::Comparison* reply) override {
    return Reply(operations_.Compare(FromProto(*request)), reply);
  }

  grpc::Status LabelEpisode(Context*, const v1::LabelEpisodeRequest* request,
                            v1::EpisodeSummary* reply) override {
    storage::Label label;
    if (request->has_outcome()) label.outcome = static_cast<Outcome>(request->outcome());
    if (request->has_discard()) label.discarded = request->discard();
    return Reply(operations_.LabelEpisode(request->task(), request->episode(), label), reply);
  }

  grpc::Status ListVersions(Context*, const v1::TaskRequest* request,
                            v1::VersionList* reply) override {
    return Reply(operations_.ListVersions(request->task()), reply);
  }

  grpc::Status GetHistory(Context*, const v1::TaskRequest* request, v1::FitList* reply) override {
    return Reply(operations_.GetHistory(request->task()), reply);
  }

  grpc::Status PullActor(Context*, const v1::VersionRequest* request,
                         v1::PulledActor* reply) override {
    return Reply(operations_.PullActor(request->task(), {VersionOf(*request), request->latest()}),
                 reply);
  }

  grpc::Status PinVersion(Context*, const v1::VersionRequest* request,
                          v1::SessionStatus* reply) override {
    return Reply(operations_.PinVersion(request->task(), VersionOf(*request)), reply);
  }

  grpc::Status ForkTask(Context* context, const v1::ForkRequest* request,
                        v1::SessionStatus* reply) override {
    return Reply(operations_.ForkTask(FromProto(*request), [&] { return context->IsCancelled(); }),
                 reply);
  }

  grpc::Status DeleteTask(Context* context, const v1::TaskRequest* request,
                          v1::SessionStatus* reply) override {
    return Reply(operations_.DeleteTask(request->task(), [&] { return context->IsCancelled(); }),
                 reply);
  }

  grpc::Status Backup(Context* context, const v1::BackupRequest*,
                      grpc::ServerWriter<v1::BackupPart>* parts) override {
    return SendBackup(context, *parts);
  }

  grpc::Status Transfer(Context* context,
                        grpc::ServerReaderWriter<v1::Piece, v1::Piece>* stream) override {
    const auto found = context->client_metadata().find(kTransferMethodKey);
    const grpc::string_ref method = found == context->client_metadata().end() ? "" : found->second;
    PieceStream pieces(*stream);
    if (method == "GetPolicy") return Answer(&OperatorService::GetPolicy, context, pieces);
    if (method == "ListSessions") return Answer(&OperatorService::ListSessions, context, pieces);
    if (method == "Import") return Answer(&OperatorService::Import, context, pieces);
    if (method == "Export") return Answer(&OperatorService::Export, context, pieces);
    if (method == "ListEpisodes") return Answer(&OperatorService::ListEpisodes, context, pieces);
    if (method == "GetEpisode") return Answer(&OperatorService::GetEpisode, context, pieces);
    if (method == "GetHistory") return Answer(&OperatorService::GetHistory, context, pieces);
    if (method == "ListVersions") return Answer(&OperatorService::ListVersions, context, pieces);
    if (method == "PullActor") return Answer(&OperatorService::PullActor, context, pieces);
    if (method != "Backup") return ToGrpc(absl::UnimplementedError("no such transfer"));
    v1::BackupRequest request;
    return pieces.Read(&request) ? SendBackup(context, pieces) : BadRequest();
  }

 private:
  static grpc::Status BadRequest() {
    return ToGrpc(absl::InvalidArgumentError("the request is incomplete, malformed or too long"));
  }

  template <typename Request, typename Message>
  grpc::Status Answer(grpc::Status (OperatorService::*method)(Context*, const Request*, Message*),
                      Context* context, PieceStream& pieces) {
    Request request;
    Message reply;
    if (!pieces.Read(&request)) return BadRequest();
    const grpc::Status status = (this->*method)(context, &request, &reply);
    return !status.ok() || pieces.Write(reply) ? status : grpc::Status::CANCELLED;
  }

  template <typename Writer>
  grpc::Status SendBackup(Context* context, Writer& parts) {
    auto file = operations_.Backup([&] { return context->IsCancelled(); });
    return ToGrpc(file.ok() ? Send(*file, parts) : file.status());
  }

  Operations& operations_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeOperatorService(Operations& operations) {
  return std::make_unique<OperatorService>(operations);
}

}  // namespace nudge
