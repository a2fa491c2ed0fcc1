#include <spdlog/spdlog.h>

#include <atomic>
#include <deque>

#include "absl/strings/escaping.h"
#include "domain/mutex.h"
#include "domain/validation.h"
#include "nudge/v1/robot.grpc.pb.h"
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

// One robot's stream. It alternates between reading a message and committing it. Only that loop
// ends the stream, so no commit can outlive this object. Writes run concurrently with it, one at a
// time. A robot that reads slowly skips to the newest directive.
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
      if (!incoming_.ParseFromString(**whole))
        return End(Invalid("the pieces do not form a valid message"));
    }
    if (!incoming_.has_upload()) return End(Invalid("only uploads may follow the hello"));
    const v1::Upload& upload = incoming_.upload();
    if (std::max(upload.records_size(), upload.inquiry().receipts_size()) > kMaxUploadRecords) {
      return End(Invalid("an upload is over the limit of ", kMaxUploadRecords, " records"));
    }
    const OnAck done = std::bind_front(&RobotStream::Acknowledge, this);
    if (!upload.has_inquiry())
      return StoreUpload(database_, pipeline_, *task_, name_, upload, done);
    if (!upload.records().empty()) return End(Invalid("an inquiry cannot come with records"));
    AnswerInquiry(database_, *task_, upload.inquiry(), done);
  }

  void OnWriteDone(bool ok) override {
    Lock lock(mutex_);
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
    Lock lock(mutex_);
    unsent_directive_ = std::move(directive);
    WriteNext(lock);
  }

  void Warn(const std::string& problem) override {
    Lock lock(mutex_);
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
    if (hello.pieces()) {
      const Lock lock(mutex_);
      takes_pieces_ = true;
      outgoing_.emplace_back().mutable_piece();
    }
    registry_.Join(*task, name_, *this);
    spdlog::info("task '{}': robot '{}' joined", task->name, name_);
    return absl::OkStatus();
  }

  absl::StatusOr<std::optional<std::string>> ReceivePiece() {
    Lock lock(mutex_);
    auto whole = pieces_.Receive(incoming_.piece());
    WriteNext(lock);
    return whole;
  }

  // If the previous Ack has not been sent yet, this one replaces it and inherits its gaps and its
  // standing.
  void Acknowledge(absl::StatusOr<v1::Ack> ack) {
    if (!ack.ok()) return End(At("the server cannot store ticks", ack.status()));
    ack->set_sequence(incoming_.upload().sequence());
    Lock lock(mutex_);
    if (unsent_ack_) {
      if (unsent_ack_->gaps_size() < kMaxUnreadGaps)
        unsent_ack_->mutable_gaps()->MergeFrom(ack->gaps());
      ack->mutable_gaps()->Swap(unsent_ack_->mutable_gaps());
      if (!ack->has_standing() && unsent_ack_->has_standing()) {
        ack->mutable_standing()->Swap(unsent_ack_->mutable_standing());
      }
    }
    unsent_ack_ = *std::move(ack);
    WriteNext(lock);
    StartRead(&incoming_);
  }

  void End(const absl::Status& status) {
    if (!status.ok()) spdlog::warn("refused robot '{}': {}", name_, status.message());
    Lock lock(mutex_);
    ending_ = status;
    WriteNext(lock);
  }

  // A directive goes before an acknowledgement, as the protocol promises.
  void QueueUnsent() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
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
      session_.set_exploration(directive->exploration);
      session_.set_instruction(task_->instruction);
      session_changed_ = true;
    }
    if (std::exchange(session_changed_, false))
      *outgoing_.emplace_back().mutable_session() = session_;
    if (unsent_ack_) *outgoing_.emplace_back().mutable_ack() = *std::exchange(unsent_ack_, {});
  }

  // Puts the next message in `written_`, if there is one. Those in `outgoing_` follow the pieces.
  bool TakeNext() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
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
  void WriteNext(Lock& lock) ABSL_NO_THREAD_SAFETY_ANALYSIS {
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

  Mutex mutex_;
  std::shared_ptr<const Directive> unsent_directive_ ABSL_GUARDED_BY(mutex_);
  std::optional<v1::Ack> unsent_ack_ ABSL_GUARDED_BY(mutex_);
  std::string sent_checksum_ ABSL_GUARDED_BY(mutex_);
  v1::SessionState session_ ABSL_GUARDED_BY(mutex_);
  bool session_changed_ ABSL_GUARDED_BY(mutex_) = false;
  std::deque<v1::ServerMessage> outgoing_ ABSL_GUARDED_BY(mutex_);
  v1::ServerMessage written_ ABSL_GUARDED_BY(mutex_);
  PieceExchange pieces_ ABSL_GUARDED_BY(mutex_);
  bool takes_pieces_ ABSL_GUARDED_BY(mutex_) = false;
  std::optional<absl::Status> ending_ ABSL_GUARDED_BY(mutex_);
  bool writing_ ABSL_GUARDED_BY(mutex_) = false;  // Finish counts as a write that never completes
  bool broken_ ABSL_GUARDED_BY(mutex_) = false;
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
