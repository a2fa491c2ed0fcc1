#include "client/operator_link.h"

#include <atomic>
#include <thread>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "transport/channel.h"
#include "transport/credentials.h"
#include "transport/listen_address.h"
#include "transport/pieces.h"
#include "transport/settings.h"

namespace nudge {

OperatorLink::OperatorLink(std::string address, WaitHook hook)
    : address_(std::move(address)),
      credentials_(Credentials::Find().value_or("")),
      hook_(std::move(hook)) {}

void OperatorLink::AwaitLocalServer() const {
  constexpr Seconds kStarting(3);
  const auto address = ListenAddress::Parse(address_);
  if (!address.ok() || !address->IsLoopback()) return;
  WaitInSlices(kStarting, hook_, [&](Seconds slice) {
    if (!address->IsVacant()) return true;
    std::this_thread::sleep_for(slice);
    return false;
  });
}

std::shared_ptr<grpc::Channel> OperatorLink::Channel() {
  if (const Lock lock(mutex_); channel_) return channel_;
  AwaitLocalServer();
  auto opened = OpenChannelTo(Peer::kServer, address_, credentials_, [this] {
    if (hook_) hook_();
    return false;
  });
  const Lock lock(mutex_);
  return channel_ = std::move(opened);
}

void OperatorLink::InPieces(const char* name, const google::protobuf::MessageLite& request,
                            google::protobuf::MessageLite& reply, const std::function<void()>& take,
                            Seconds timeout) {
  const std::shared_ptr<grpc::Channel> channel = Channel();
  v1::OperatorService::Stub stub(channel);
  grpc::ClientContext context;
  context.AddMetadata(kTransferMethodKey, name);
  std::atomic moved_at = PieceExchange::Clock::now();
  bool answered = false;
  auto result = std::async(std::launch::async, [&] {
    const auto stream = stub.Transfer(&context);
    PieceStream pieces(*stream, [&] { moved_at = PieceExchange::Clock::now(); });
    try {
      if (pieces.Write(request)) {
        for (; pieces.Read(&reply); answered = true) take();
      }
    } catch (const Error&) {
      context.TryCancel();
      stream->Finish();
      throw;
    }
    stream->WritesDone();
    for (v1::Piece unread; stream->Read(&unread);) continue;  // or Finish would wait for them
    return stream->Finish();
  });
  const absl::Status status = Await(result, context, timeout, [&] { return moved_at.load(); });
  if (absl::IsUnimplemented(status)) {
    throw Error(absl::UnimplementedError("the server is older than this client; upgrade it"));
  }
  Check(*channel, status);
  if (!answered) throw Error(absl::InternalError("the server ended the call with no reply"));
}

void OperatorLink::ReadBackup(const std::function<void(const v1::BackupPart&)>& take) {
  v1::BackupPart part;
  // The server is silent for as long as it takes to copy its database.
  InPieces("Backup", v1::BackupRequest(), part, [&] { take(part); }, Seconds::max());
}

absl::Status OperatorLink::Await(std::future<grpc::Status>& result, grpc::ClientContext& context,
                                 Seconds timeout, const LastProgress& progress) const {
  const auto ended = [&](Seconds slice) {
    return result.wait_for(slice) == std::future_status::ready;
  };
  try {
    if (!WaitInSlices(timeout, hook_, ended, progress)) {
      throw Error(absl::DeadlineExceededError(absl::StrCat(
          "the server at ", address_, " had not finished after ", timeout.count(), " s")));
    }
  } catch (...) {
    context.TryCancel();
    result.wait();
    throw;
  }
  return FromGrpc(result.get());
}

void OperatorLink::Check(grpc::Channel& channel, const absl::Status& status) {
  // A server can itself return kUnavailable, as when its disk is full, but then the channel stays
  // ready. When a connection is lost, its calls fail a moment before the channel's state changes.
  const auto soon = std::chrono::system_clock::now() + std::chrono::seconds(1);
  if (!absl::IsUnavailable(status) || !channel.WaitForStateChange(GRPC_CHANNEL_READY, soon)) {
    return OrThrow(status);
  }
  if (const Lock lock(mutex_); channel_.get() == &channel) channel_ = nullptr;
  const bool unknown = absl::StartsWith(status.message(), "cannot look up");
  throw Error(absl::UnavailableError(
      absl::StrCat("cannot reach a server at ", address_, "; ",
                   unknown ? status.message() : "check that nudge-server is running there")));
}

}  // namespace nudge
