#include <grpcpp/channel.h>

#include <set>

#include "client/link/spool_orphans.h"
#include "client/link/uplink.h"
#include "domain/status_macros.h"
#include "nudge/v1/robot.grpc.pb.h"
#include "proto/convert.h"
#include "transport/channel.h"
#include "transport/pieces.h"
#include "transport/settings.h"

namespace nudge {
namespace {

// How often it looks for the spools of robots that have died since it connected.
constexpr std::chrono::seconds kAdoptionInterval(30);

}  // namespace

// One connection to the server. The calling thread reads, and a second thread writes. The fields
// that the link's mutex does not guard belong to the reader while `sent_at_` is set, and to the
// writer otherwise.
//
// The first upload asks which server this is and which acknowledged ticks it is missing. The spools
// of earlier robots (orphans) are adopted only after that answer. They are released when the
// connection ends, since the next connection may reach another server.
class Uplink::Stream {
 public:
  explicit Stream(Uplink& link) : link_(link) {}

  Disconnection Run() {
    // Each connection gets a new channel, since an old one would first wait for its back-off.
    const auto stopped = [this] {
      const Lock lock(link_.mutex_);
      return link_.stopped_;
    };
    const auto stub =
        v1::RobotService::NewStub(OpenChannelTo(Peer::kServer, link_.server_.address, {}, stopped));
    {
      const Lock lock(link_.mutex_);
      if (link_.stopped_) return {absl::CancelledError("the robot is closed")};
      link_.cancel_ = [this] { context_.TryCancel(); };
    }
    const auto stream = stub->Connect(&context_);
    std::thread writer([&] { Write(*stream); });
    bool responded = false;
    for (v1::ServerMessage message; stream->Read(&message); responded = true) Receive(message);
    {
      const Lock lock(link_.mutex_);
      ended_ = true;
      link_.cancel_ = nullptr;
      link_.changed_.notify_all();
    }
    writer.join();
    error_.Update(FromGrpc(stream->Finish()));
    error_.Update(absl::UnavailableError("the server closed the stream"));
    return {error_, responded, source_ != Source::kNone};
  }

 private:
  // Where the upload in flight came from.
  enum class Source { kNone, kOwn, kOrphan };

  void Write(grpc::ClientReaderWriter<v1::RobotMessage, v1::ServerMessage>& stream) {
    NeverPreemptOnWaking();
    v1::RobotMessage message;
    v1::Hello* hello = message.mutable_hello();
    hello->set_protocol(kProtocolVersion);
    hello->set_task(link_.options_.task);
    hello->set_robot(link_.options_.name);
    hello->set_fingerprint(link_.policy_.fingerprint);
    hello->set_pieces(true);
    while (stream.Write(message) && AwaitTurn()) {
      message.Clear();
      if (const Lock lock(link_.mutex_); pieces_.CanWrite()) {
        *message.mutable_piece() = pieces_.Next();
        continue;
      }
      error_ = Fill(*message.mutable_upload());
      if (!error_.ok()) return context_.TryCancel();
      CutIfLong(message);
      const Lock lock(link_.mutex_);
      syncs_ = link_.syncs_asked_;
      link_.sent_at_ = Clock::now();
    }
  }

  // Splits a long message into pieces, and replaces `message` with the first piece to write. The
  // previous upload has been acknowledged, so the window is empty.
  void CutIfLong(v1::RobotMessage& message) {
    const std::size_t size = message.ByteSizeLong();
    Lock lock(link_.mutex_);
    if (!takes_pieces_ || size <= pieces_.piece_bytes()) return;
    lock.unlock();
    auto bytes = std::make_shared<std::string>(message.SerializeAsString());
    message.Clear();
    lock.lock();
    pieces_.Send(std::move(bytes));
    *message.mutable_piece() = pieces_.Next();
  }

  // Waits for something to send. False once the stream has ended.
  bool AwaitTurn() {
    Lock lock(link_.mutex_);
    while (true) {
      while (!ended_ && !pieces_.CanWrite() && link_.sent_at_) link_.changed_.wait(lock);
      if (ended_ || pieces_.CanWrite() || sequence_ == 0) return !ended_;
      if (Clock::now() >= next_adoption_) {
        lock.unlock();
        AdoptOrphans();
        lock.lock();
      }
      if (link_.changed_.wait_until(lock, next_adoption_, [this] {
            link_.mutex_.AssertHeld();
            return ended_ || pieces_.CanWrite() || HasRecords() ||
                   link_.syncs_asked_ > link_.syncs_done_;
          })) {
        return !ended_;
      }
    }
  }

  bool HasRecords() const { return !orphans_.empty() || link_.backlog_.HasRecords(); }

  absl::Status Fill(v1::Upload& upload) {
    upload.set_sequence(++sequence_);
    upload.set_skip_refused(true);
    if (sequence_ == 1) {
      v1::Inquiry* inquiry = upload.mutable_inquiry();
      for (const Receipts::Receipt& receipt : link_.receipts_.list()) {
        v1::Receipt* added = inquiry->add_receipts();
        added->set_episode(receipt.episode);
        added->set_length(receipt.length);
        added->set_ended(receipt.ended);
      }
      return absl::OkStatus();
    }
    if (!HasRecords()) return absl::OkStatus();
    // Uploads alternate, so that a large orphan and this robot's own ticks do not delay each other.
    const bool orphan = !orphans_.empty() && (sequence_ % 2 == 0 || !link_.backlog_.HasRecords());
    source_ = orphan ? Source::kOrphan : Source::kOwn;
    NUDGE_ASSIGN_OR_RETURN(records_, orphan ? orphans_.Peek() : link_.backlog_.Peek());
    AppendProtos(records_, upload.mutable_records());
    return absl::OkStatus();
  }

  void AdoptOrphans() {
    next_adoption_ = Clock::now() + kAdoptionInterval;
    const Orphans::Found found =
        orphans_.Adopt(link_.backlog_.folder().parent_path(), link_.server_);
    const std::size_t bytes = orphans_.bytes();
    if (found.adopted > 0 && !UploadsFailing()) {
      Notify(absl::StrCat("sending ", bytes, " bytes that earlier robots left unacknowledged"));
    }
    if (!found.foreign.empty() && !std::exchange(link_.warned_of_foreign_spools_, true)) {
      Notify(absl::StrCat("not sending ", found.foreign.size(),
                          " spools made for another server's task of this name, such as ",
                          found.foreign.front().string()));
    }
    const Lock lock(link_.mutex_);
    link_.status_.spool.adopted_bytes = bytes;
  }

  void Receive(const v1::ServerMessage& message) {
    if (message.has_piece()) ReceivePiece(message.piece());
    if (message.has_ack()) Acknowledge(message.ack());
    if (message.has_weights()) offered_ = Actor::Parse(message.weights().actor_file());
    if (message.has_run()) {
      if (const absl::Status status = Adopt(message.run().checksum()); !status.ok()) {
        Notify(absl::StrCat("keeping the last good version: ", status.message()));
      }
    }
    if (message.has_session()) {
      const Lock lock(link_.mutex_);
      link_.status_.session_running = message.session().running();
      link_.status_.instruction = message.session().instruction();
      link_.exploration_ = message.session().exploration();
      link_.task_problem_ = message.session().problem();
    }
  }

  void ReceivePiece(const v1::Piece& piece) {
    Lock lock(link_.mutex_);
    const auto whole = pieces_.Receive(piece);
    takes_pieces_ = true;
    if (!piece.data().empty() || piece.received() > 0) link_.moved_at_ = Clock::now();
    link_.changed_.notify_all();
    lock.unlock();
    if (!whole.ok()) return context_.TryCancel();
    if (*whole) offered_ = Actor::Parse(**whole);
  }

  absl::Status Adopt(const std::string& checksum) {
    NUDGE_ASSIGN_OR_RETURN(Actor actor, std::exchange(offered_, Invalid("no weights were sent")));
    NUDGE_RETURN_IF_ERROR(actor.CheckFits(link_.policy_));
    if (actor.checksum() != checksum) {
      return Invalid("the weights do not match the version's checksum");
    }
    std::shared_ptr<const Actor> adopted = std::make_shared<Actor>(std::move(actor));
    const Lock lock(link_.mutex_);
    link_.actor_.swap(adopted);
    return absl::OkStatus();
  }

  void Acknowledge(const v1::Ack& ack) {
    {
      const Lock lock(link_.mutex_);
      if (!link_.sent_at_ || sequence_ != ack.sequence()) return;
      if (ack.episode() == link_.episode_) link_.status_.episode_number = ack.episode_number();
    }
    if (sequence_ == 1) ReceiveStanding(ack.standing());
    CountLosses(ack);
    for (const Record& record : std::exchange(records_, {})) link_.receipts_.Acknowledged(record);
    const Source source = std::exchange(source_, Source::kNone);
    if (source == Source::kOwn) link_.backlog_.Acknowledge();
    if (source == Source::kOrphan) orphans_.Acknowledge();
    // A server with a full disk still answers an empty upload, so that proves nothing.
    if (source != Source::kNone || !HasRecords() || !UploadsFailing()) NoteConnection();
    const std::size_t adopted_bytes = orphans_.bytes();
    const Lock lock(link_.mutex_);
    link_.status_.spool.adopted_bytes = adopted_bytes;
    link_.syncs_done_ = syncs_;
    if (source != Source::kNone) link_.moved_at_ = link_.stored_at_ = Clock::now();
    link_.sent_at_.reset();
    link_.changed_.notify_all();
  }

  void ReceiveStanding(const v1::Standing& standing) {
    const std::string before = std::exchange(link_.server_.origin, standing.origin());
    if (!before.empty() && before != standing.origin()) {
      Notify(absl::StrCat("task '", link_.options_.task, "' at ", link_.server_.address,
                          " has been recreated; continuing with the new task"));
    }
    link_.backlog_.SetOrigin(standing.origin());
    std::int64_t ticks = 0;
    std::set<std::string> episodes;
    for (const Gap& gap : FromProto(standing.lacks())) {
      ticks += MarkLost(gap);
      episodes.insert(gap.episode);
    }
    if (ticks > 0 || (!episodes.empty() && !UploadsFailing())) {
      Notify(absl::StrCat("the server lacks ", ticks,
                          " ticks that it had acknowledged, as after a restore from a backup;",
                          " all or the end of ", episodes.size(), " episodes is missing, up to ",
                          standing.lacks(0).episode()));
    }
    AdoptOrphans();
  }

  void CountLosses(const v1::Ack& ack) {
    for (const v1::Ack::Refusal& refusal : ack.refusals()) {
      if (refusal.record() >= records_.size()) continue;
      if (const Tick* tick = std::get_if<Tick>(&records_[refusal.record()])) {
        MarkLost({tick->episode, tick->index, 1});
      }
    }
    if (!ack.refusals().empty()) {
      Notify(absl::StrCat("the server refused ", ack.refusals_size(), " records (",
                          ack.refusals(0).reason(), "); the others were stored"));
    }
    for (const Gap& gap : FromProto(ack.gaps())) {
      if (MarkLost(gap) == 0) continue;
      Notify(absl::StrCat("the server lacks ", gap.count, " ticks from tick ", gap.first,
                          " of episode ", gap.episode));
    }
  }

  std::int64_t MarkLost(const Gap& gap) {
    const std::int64_t newly_lost = link_.receipts_.MarkLost(gap);
    const Lock lock(link_.mutex_);
    link_.status_.lost_ticks += newly_lost;
    return newly_lost;
  }

  // Whether an upload of records has gone unacknowledged since the link last worked.
  bool UploadsFailing() const {
    const Lock lock(link_.mutex_);
    return link_.last_failure_.unacknowledged;
  }

  void NoteConnection() {
    Lock lock(link_.mutex_);
    const bool was_lost = !std::exchange(link_.last_failure_, {}).why.ok();
    const bool again = std::exchange(link_.ever_connected_, true) && was_lost;
    link_.status_.connected = true;
    link_.failures_ = 0;
    lock.unlock();
    if (again) Notify(absl::StrCat("connected to ", link_.server_.address, " again"));
  }

  void Notify(const std::string& line) const { link_.options_.notify(line); }

  Uplink& link_;
  grpc::ClientContext context_;
  absl::StatusOr<Actor> offered_ = Invalid("no weights were sent");
  absl::Status error_;  // why the stream ended

  bool ended_ ABSL_GUARDED_BY(link_.mutex_) = false;
  bool takes_pieces_ ABSL_GUARDED_BY(link_.mutex_) = false;  // the server accepts pieces
  PieceExchange pieces_ ABSL_GUARDED_BY(link_.mutex_);

  Orphans orphans_;
  Clock::time_point next_adoption_;

  // The last upload.
  std::uint64_t sequence_ = 0;
  std::uint64_t syncs_ = 0;
  Source source_ = Source::kNone;
  std::vector<Record> records_;
};

Uplink::Disconnection Uplink::RunStream() { return Stream(*this).Run(); }

}  // namespace nudge
