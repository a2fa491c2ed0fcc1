#include <spdlog/spdlog.h>

#include <atomic>
#include <deque>

#include "absl/strings/escaping.h"
#include "nudge/v1/robot.grpc.pb.h"
#include "proto/convert.h"
#include "server/rpc/ingest.h"
#include "server/rpc/services.h"
#include "transport/pieces.h"
#include "transport/settings.h"

namespace nudge {
namespace {

constexpr int kMaxStreams = 1024;
constexpr int kMaxUploadRecords = 100'000;
constexpr int kMaxUnreadGaps = 100'000;

using Reactor = grpc::ServerBidiReactor<v1::RobotMessage, v1::ServerMessage>;

class TurnedAway final : public Reactor {
 public:
  explicit TurnedAway(const absl::Status& why) { Finish(ToGrpc(why)); }
  void OnDone() override { delete this; }
};

// One robot's stream. It alternates between reading a message and committing it, and only that
// chain ends the stream, so no commit can outlive it. Writes go on beside that, one at a time.
// A robot that reads slowly skips to the newest directive.
class RobotStream final : public Reactor, public Subscriber {
 public:
  RobotStream(storage::Database& database, TaskRegistry& registry, Pipeline& pipeline,
              std::shared_ptr<std::atomic<int>> streams)
      : database_(database),
        registry_(registry),
        pipeline_(pipeline),
        streams_(std::move(streams)) {
    StartRead(&incoming_);
  }

  void OnReadDone(bool ok) override {
    if (!ok) return End(absl::OkStatus());
    if (task_ == nullptr) {
      if (const absl::Status status = Admit(incoming_); !status.ok()) return End(status);
      return StartRead(&incoming_);
    }
    if (incoming_.has_piece()) {
      const auto whole = ReceivePiece();
      if (!whole.ok()) return End(whole.status());
      if (!*whole) return StartRead(&incoming_);
      if (!incoming_.ParseFromString(**whole)) return End(Invalid("the pieces make no message"));
    }
    if (!incoming_.has_upload()) return End(Invalid("only uploads may follow the hello"));
    const v1::Upload& upload = incoming_.upload();
    if (std::max(upload.records_size(), upload.inquiry().receipts_size()) > kMaxUploadRecords) {
      return End(Invalid("an upload is over the limit of ", kMaxUploadRecords, " records"));
    }
    if (upload.has_inquiry()) return Inquire(upload);
    Store(upload);
  }

  void OnWriteDone(bool ok) override {
    std::unique_lock lock(mutex_);
    writing_ = false;
    broken_ |= !ok;
    written_ = {};
    WriteNext(lock);
  }

  void OnDone() override {
    if (task_ != nullptr) {
      registry_.Leave(*task_, *this);
      spdlog::info("task '{}': robot '{}' left", task_->name, name_);
    }
    --*streams_;
    delete this;
  }

  void Follow(std::shared_ptr<const Directive> directive) override {
    std::unique_lock lock(mutex_);
    unsent_directive_ = std::move(directive);
    WriteNext(lock);
  }

  void Warn(const std::string& problem) override {
    std::unique_lock lock(mutex_);
    session_.set_problem(problem);
    session_changed_ = true;
    WriteNext(lock);
  }

 private:
  absl::Status Admit(const v1::RobotMessage& message) {
    if (!message.has_hello()) return Invalid("a robot's first message must be a hello");
    const v1::Hello& hello = message.hello();
    if (hello.protocol() != kProtocolVersion) {
      return absl::FailedPreconditionError(
          absl::StrCat("the robot speaks protocol ", hello.protocol(), " but the server speaks ",
                       kProtocolVersion, "; upgrade the older of the two"));
    }
    NUDGE_RETURN_IF_ERROR(CheckName("the robot's name", hello.robot()));
    NUDGE_ASSIGN_OR_RETURN(const Task* task, registry_.Find(hello.task()));
    NUDGE_RETURN_IF_ERROR(task->served.status());
    if (hello.fingerprint() != task->fingerprint) {
      return absl::FailedPreconditionError(absl::StrCat(
          "the robot's policy has fingerprint ", absl::CEscape(hello.fingerprint().substr(0, 12)),
          " but task '", task->name, "' uses '", task->policy, "' with fingerprint ",
          task->fingerprint.substr(0, 12), "; give the robot that bundle"));
    }
    task_ = task;
    name_ = hello.robot();
    ingest_.emplace(database_, pipeline_, *task, name_);
    if (hello.pieces()) {
      const std::lock_guard lock(mutex_);
      takes_pieces_ = true;
      outgoing_.emplace_back().mutable_piece();
    }
    registry_.Join(*task, name_, *this);
    spdlog::info("task '{}': robot '{}' joined", task->name, name_);
    return absl::OkStatus();
  }

  absl::StatusOr<std::optional<std::string>> ReceivePiece() {
    std::unique_lock lock(mutex_);
    auto whole = pieces_.Receive(incoming_.piece());
    WriteNext(lock);
    return whole;
  }

  void Inquire(const v1::Upload& upload) {
    if (!upload.records().empty()) return End(Invalid("an inquiry cannot come with records"));
    std::vector<Ingest::Receipt> receipts;
    receipts.reserve(upload.inquiry().receipts_size());
    for (const v1::Receipt& receipt : upload.inquiry().receipts()) {
      receipts.push_back({receipt.episode(), receipt.length(), receipt.ended()});
    }
    ingest_->Inquire(std::move(receipts), [this](const auto& standing) {
      if (!standing.ok()) return Withhold(standing.status());
      v1::Ack ack;
      ack.mutable_standing()->set_origin(standing->origin);
      AppendProtos(standing->lacks, ack.mutable_standing()->mutable_lacks());
      Acknowledge(std::move(ack), {});
    });
  }

  void Store(const v1::Upload& upload) {
    if (!upload.skip_refused()) {
      return ingest_->Store(FromProto(upload.records()), [this](const auto& stored) {
        stored.ok() ? Acknowledge({}, *stored) : Withhold(stored.status());
      });
    }
    ingest_->Salvage(FromProto(upload.records()), [this](const auto& result) {
      if (!result.ok()) return Withhold(result.status());
      v1::Ack ack;
      for (const auto& [record, why] : result->refusals) {
        v1::Ack::Refusal* refusal = ack.add_refusals();
        refusal->set_record(record);
        refusal->set_reason(std::string(why.message()));
      }
      if (!ack.refusals().empty()) {
        spdlog::warn("refused {} records of robot '{}': {}", ack.refusals_size(), name_,
                     ack.refusals(0).reason());
      }
      Acknowledge(std::move(ack), result->stored);
    });
  }

  // It replaces one that the robot has not read yet, and takes over its gaps and its standing.
  void Acknowledge(v1::Ack ack, const storage::Ingested& stored) {
    ack.set_sequence(incoming_.upload().sequence());
    ack.set_episode(stored.last_episode);
    ack.set_episode_number(stored.last_episode_number);
    std::unique_lock lock(mutex_);
    if (unsent_ack_) {
      ack.mutable_gaps()->Swap(unsent_ack_->mutable_gaps());
      if (!ack.has_standing() && unsent_ack_->has_standing()) {
        ack.mutable_standing()->Swap(unsent_ack_->mutable_standing());
      }
    }
    if (ack.gaps_size() < kMaxUnreadGaps) AppendProtos(stored.gaps, ack.mutable_gaps());
    unsent_ack_ = std::move(ack);
    WriteNext(lock);
    StartRead(&incoming_);
  }

  void Withhold(const absl::Status& why) {
    End(absl::IsInvalidArgument(why) ? why : At("the server cannot store ticks", why));
  }

  void End(const absl::Status& status) {
    if (!status.ok()) spdlog::warn("refused robot '{}': {}", name_, status.message());
    std::unique_lock lock(mutex_);
    ending_ = status;
    WriteNext(lock);
  }

  // A directive goes before an acknowledgement, as the protocol promises.
  void QueueUnsent() {
    if (const auto directive = std::exchange(unsent_directive_, nullptr)) {
      if (directive->checksum != sent_checksum_) {
        sent_checksum_ = directive->checksum;
        if (takes_pieces_) {
          pieces_.Send({directive, &directive->actor_file});
        } else {
          outgoing_.emplace_back().mutable_weights()->set_actor_file(directive->actor_file);
        }
        outgoing_.emplace_back().mutable_run()->set_checksum(directive->checksum);
      }
      session_.set_running(directive->session_running);
      session_.set_instruction(task_->instruction);
      session_changed_ = true;
    }
    if (std::exchange(session_changed_, false))
      *outgoing_.emplace_back().mutable_session() = session_;
    if (unsent_ack_) *outgoing_.emplace_back().mutable_ack() = *std::exchange(unsent_ack_, {});
  }

  // Puts the next message in `written_`, if there is one. Those in `outgoing_` follow the pieces.
  bool TakeNext() {
    if (outgoing_.empty()) QueueUnsent();
    if (pieces_.CanWrite()) {
      *written_.mutable_piece() = pieces_.Next();
      return true;
    }
    if (outgoing_.empty() || pieces_.sending()) return false;
    written_ = std::move(outgoing_.front());
    outgoing_.pop_front();
    return true;
  }

  // Releases the lock before it calls gRPC, since Finish may lead to deletion at once.
  void WriteNext(std::unique_lock<std::mutex>& lock) {
    if (writing_) return lock.unlock();
    const bool more = !broken_ && TakeNext();
    writing_ = more || ending_;
    const std::optional<absl::Status> ending = ending_;
    lock.unlock();
    if (more) return StartWrite(&written_);
    if (ending) Finish(ToGrpc(*ending));
  }

  storage::Database& database_;
  TaskRegistry& registry_;
  Pipeline& pipeline_;
  const std::shared_ptr<std::atomic<int>> streams_;  // the open ones, this one included

  // Used by the chain of reads and commits.
  v1::RobotMessage incoming_;
  const Task* task_ = nullptr;
  std::string name_;
  std::optional<Ingest> ingest_;

  // All guarded by mutex_.
  std::mutex mutex_;
  std::shared_ptr<const Directive> unsent_directive_;
  std::optional<v1::Ack> unsent_ack_;
  std::string sent_checksum_;
  v1::SessionState session_;
  bool session_changed_ = false;
  std::deque<v1::ServerMessage> outgoing_;
  v1::ServerMessage written_;
  PieceExchange pieces_;
  bool takes_pieces_ = false;
  std::optional<absl::Status> ending_;
  bool writing_ = false;  // Finish counts as a write that never completes
  bool broken_ = false;
};

class RobotService final : public v1::RobotService::CallbackService {
 public:
  RobotService(storage::Database& database, TaskRegistry& registry, Pipeline& pipeline)
      : database_(database), registry_(registry), pipeline_(pipeline) {}

  Reactor* Connect(grpc::CallbackServerContext*) override {
    if (++*streams_ <= kMaxStreams)
      return new RobotStream(database_, registry_, pipeline_, streams_);
    --*streams_;
    return new TurnedAway(
        absl::ResourceExhaustedError(absl::StrCat("the server has its limit of ", kMaxStreams,
                                                  " robots; close some, or use another server")));
  }

 private:
  storage::Database& database_;
  TaskRegistry& registry_;
  Pipeline& pipeline_;
  const std::shared_ptr<std::atomic<int>> streams_ = std::make_shared<std::atomic<int>>(0);
};

}  // namespace

std::unique_ptr<grpc::Service> MakeRobotService(storage::Database& database, TaskRegistry& registry,
                                                Pipeline& pipeline) {
  return std::make_unique<RobotService>(database, registry, pipeline);
}

}  // namespace nudge
