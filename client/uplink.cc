#include "client/uplink.h"

#include <grpcpp/channel.h>
#include <sched.h>

#include "domain/status_macros.h"
#include "nudge/v1/robot.grpc.pb.h"
#include "proto/convert.h"
#include "proto/transport.h"

namespace nudge {
namespace {

constexpr std::chrono::milliseconds kRetryAfterFailure(100);
constexpr std::chrono::seconds kRetryAfterRefusal(2);
constexpr std::size_t kMaxUploadRecords = 4096;

bool IsRefusal(const absl::Status& status) {
  return absl::IsInvalidArgument(status) || absl::IsNotFound(status) ||
         absl::IsFailedPrecondition(status) || absl::IsUnimplemented(status);
}

// Linux lets a thread that is woken preempt the one that woke it, which here is the control thread
// in the middle of Step. A batch thread has the same share of the processor but waits its turn.
void NeverPreemptOnWaking() {
  const sched_param none{};
  if (sched_getscheduler(0) == SCHED_OTHER) sched_setscheduler(0, SCHED_BATCH, &none);
}

std::size_t BytesOf(const std::vector<Frame>& frames) {
  std::size_t bytes = 0;
  for (const Frame& frame : frames) bytes += frame.rgb.size();
  return bytes;
}

}  // namespace

// One connection's lifetime: the calling thread reads, and a second one writes.
class Uplink::Stream {
 public:
  explicit Stream(Uplink& link) : link_(link) {}

  // Returns why the connection ended.
  absl::Status Run(v1::RobotService::Stub& stub) {
    const auto stream = stub.Connect(&context_);
    std::thread writer([&] { Write(*stream); });
    for (v1::ServerMessage message; stream->Read(&message);) Receive(message);
    {
      const std::lock_guard lock(link_.mutex_);
      ended_ = true;
      link_.changed_.notify_all();
    }
    writer.join();
    return FromGrpc(stream->Finish());
  }

  void Cancel() { context_.TryCancel(); }

 private:
  // What the upload in flight covers.
  struct InFlight {
    std::uint64_t sequence = 0;
    std::size_t records = 0;
    std::size_t bytes = 0;
    std::uint64_t syncs = 0;
  };

  void Write(grpc::ClientReaderWriter<v1::RobotMessage, v1::ServerMessage>& stream) {
    NeverPreemptOnWaking();
    v1::RobotMessage message;
    v1::Hello* hello = message.mutable_hello();
    hello->set_protocol(kProtocolVersion);
    hello->set_task(link_.options_.task);
    hello->set_robot(link_.options_.name);
    hello->set_fingerprint(link_.policy_.fingerprint);
    for (std::uint64_t sequence = 1; stream.Write(message); ++sequence) {
      const auto records = NextBatch(sequence);
      if (!records) return;
      message.Clear();
      v1::Upload* upload = message.mutable_upload();
      upload->set_sequence(sequence);
      for (const Record* record : *records) *upload->add_records() = ToProto(*record);
    }
  }

  bool IsReady(const Record& record) const {
    return link_.uncompressed_.empty() || link_.uncompressed_.front().record != &record;
  }

  // Waits for something to send. Empty once the stream has ended.
  std::optional<std::vector<const Record*>> NextBatch(std::uint64_t sequence) {
    std::unique_lock lock(link_.mutex_);
    link_.changed_.wait(lock, [this] {
      if (ended_ || in_flight_) return ended_;
      return link_.backlog_.empty() ? link_.syncs_asked_ > link_.syncs_done_
                                    : IsReady(link_.backlog_.front());
    });
    if (ended_) return std::nullopt;
    std::vector<const Record*> records;
    std::size_t bytes = 0;
    for (const Record& record : link_.backlog_) {
      if (bytes >= kUploadBytes || records.size() == kMaxUploadRecords || !IsReady(record)) break;
      records.push_back(&record);
      bytes += SizeOf(record);
    }
    const bool all = records.size() == link_.backlog_.size();
    in_flight_ = {sequence, records.size(), bytes, all ? link_.syncs_asked_ : link_.syncs_done_};
    return records;
  }

  void Receive(const v1::ServerMessage& message) {
    if (message.has_ack()) Acknowledge(message.ack());
    if (message.has_weights()) offered_ = Actor::Parse(message.weights().actor_file());
    if (message.has_run()) {
      if (const absl::Status status = Adopt(message.run().checksum()); !status.ok()) {
        link_.options_.notify(absl::StrCat("keeping the last good version: ", status.message()));
      }
    }
    if (message.has_session()) {
      const std::lock_guard lock(link_.mutex_);
      link_.status_.session_running = message.session().running();
      link_.status_.instruction = message.session().instruction();
    }
    if (message.has_ack()) NoteConnection();
  }

  absl::Status Adopt(const std::string& checksum) {
    NUDGE_ASSIGN_OR_RETURN(Actor actor, std::exchange(offered_, Invalid("no weights were sent")));
    NUDGE_RETURN_IF_ERROR(actor.CheckFits(link_.policy_));
    if (actor.checksum() != checksum) return Invalid("the weights are not those of the version");
    std::shared_ptr<const Actor> adopted = std::make_shared<Actor>(std::move(actor));
    const std::lock_guard lock(link_.mutex_);
    link_.actor_.swap(adopted);
    return absl::OkStatus();
  }

  void Acknowledge(const v1::Ack& ack) {
    for (const Gap& gap : FromProto(ack.gaps())) {
      link_.options_.notify(absl::StrCat("the server lacks ", gap.count, " ticks from tick ",
                                         gap.first, " of episode ", gap.episode));
    }
    std::vector<Record> committed;  // freed after the lock is released
    const std::lock_guard lock(link_.mutex_);
    if (!in_flight_ || in_flight_->sequence != ack.sequence()) return;
    for (const v1::Ack::Gap& gap : ack.gaps()) link_.status_.lost_ticks += gap.count();
    committed.reserve(in_flight_->records);
    for (; committed.size() < in_flight_->records; link_.backlog_.pop_front()) {
      committed.push_back(std::move(link_.backlog_.front()));
    }
    link_.backlog_bytes_ -= in_flight_->bytes;
    link_.syncs_done_ = in_flight_->syncs;
    in_flight_.reset();
    link_.status_.connected = true;
    link_.changed_.notify_all();
  }

  // Only an acknowledgement shows that the link works: a server with a full disk still greets.
  void NoteConnection() {
    std::unique_lock lock(link_.mutex_);
    const bool was_lost = !std::exchange(link_.last_failure_, absl::OkStatus()).ok();
    const bool again = std::exchange(link_.ever_connected_, true) && was_lost;
    lock.unlock();
    if (again) link_.options_.notify(absl::StrCat("connected to ", link_.address_, " again"));
  }

  Uplink& link_;
  grpc::ClientContext context_;
  absl::StatusOr<Actor> offered_ = Invalid("no weights were sent");
  std::optional<InFlight> in_flight_;  // guarded by the link's mutex
  bool ended_ = false;                 // likewise
};

Uplink::Uplink(std::string address, const RobotOptions& options, const PolicySpec& policy)
    : address_(std::move(address)),
      options_(options),
      policy_(policy),
      actor_(
          std::make_shared<Actor>(OrThrow(Actor::Parse(Actor::PriorFile(options.task, policy))))),
      thread_(&Uplink::KeepConnected, this) {
  if (!policy.cameras.empty()) compressor_ = std::thread(&Uplink::KeepCompressing, this);
}

// Apart from the connection, so that a backlog holds JPEGs while the server is away.
void Uplink::KeepCompressing() {
  NeverPreemptOnWaking();
  std::unique_lock lock(mutex_);
  while (true) {
    frames_came_.wait(lock, [this] { return stopped_ || !uncompressed_.empty(); });
    if (stopped_) return;
    auto& [record, frames] = uncompressed_.front();
    lock.unlock();
    const std::size_t raw_bytes = SizeOf(*record) + BytesOf(frames);
    auto image = std::get<Tick>(*record).observation.images.end() - std::ssize(frames);
    for (const Frame& frame : std::exchange(frames, {})) {
      absl::StatusOr<std::string> jpeg = EncodeJpeg(frame.view());
      if (!jpeg.ok()) options_.notify(absl::StrCat("lost an image: ", jpeg.status().message()));
      if (jpeg.ok()) image->jpeg = *std::move(jpeg);
      ++image;
    }
    lock.lock();
    backlog_bytes_ = backlog_bytes_ - raw_bytes + SizeOf(*record);
    uncompressed_.pop_front();
    changed_.notify_all();
  }
}

void Uplink::KeepConnected() {
  std::unique_lock lock(mutex_);
  while (!stopped_) {
    Stream stream(*this);
    stream_ = &stream;
    ++syncs_asked_;  // so that even an idle robot gets the acknowledgement that proves the link
    lock.unlock();
    // A new channel each time, since an old one would sit out its back-off first.
    const absl::Status why = stream.Run(*v1::RobotService::NewStub(OpenChannel(address_)));
    NoteDisconnection(why.ok() ? absl::UnavailableError("the server closed the stream") : why);
    lock.lock();
    changed_.wait_for(lock, IsRefusal(why) ? kRetryAfterRefusal : kRetryAfterFailure,
                      [this] { return stopped_; });
  }
}

void Uplink::NoteDisconnection(const absl::Status& why) {
  std::unique_lock lock(mutex_);
  stream_ = nullptr;
  const bool news = status_.connected || IsRefusal(why) != IsRefusal(last_failure_);
  const bool tell = news && ever_connected_ && !stopped_;
  status_.connected = false;
  last_failure_ = why;
  changed_.notify_all();
  lock.unlock();
  if (tell) {
    options_.notify(absl::StrCat("lost the server at ", address_, " (", why.message(),
                                 "); carrying on, and keeping the ticks until it is back"));
  }
}

bool Uplink::Send(Record record, std::vector<Frame> frames) {
  const std::size_t bytes = SizeOf(record) + BytesOf(frames);
  const Tick* tick = std::get_if<Tick>(&record);
  std::unique_lock lock(mutex_);
  if (tick != nullptr && backlog_bytes_ + bytes >
                             options_.backlog_bytes / (tick->control == Control::kHuman ? 1 : 2)) {
    ++status_.lost_ticks;
    const bool first = !std::exchange(dropping_, true);
    lock.unlock();
    if (first) options_.notify("the backlog is full: dropping ticks, corrections last");
    return false;
  }
  dropping_ &= !backlog_.empty();
  backlog_bytes_ += bytes;
  backlog_.push_back(std::move(record));
  const bool first = backlog_.size() == 1;  // or the next acknowledgement wakes the writer
  const bool raw = !frames.empty();
  if (raw) uncompressed_.push_back({&backlog_.back(), std::move(frames)});
  lock.unlock();
  if (raw) {
    frames_came_.notify_one();
  } else if (first) {
    changed_.notify_all();
  }
  return true;
}

absl::Status Uplink::Sync(Seconds timeout) {
  std::unique_lock lock(mutex_);
  const std::uint64_t ticket = ++syncs_asked_;
  changed_.notify_all();
  lock.unlock();
  WaitInSlices(timeout, options_.while_waiting, [&](Seconds slice) {
    std::unique_lock waiting(mutex_);
    return changed_.wait_for(waiting, slice,
                             [&] { return syncs_done_ >= ticket || IsRefusal(last_failure_); });
  });
  lock.lock();
  if (syncs_done_ >= ticket) return absl::OkStatus();
  if (IsRefusal(last_failure_)) return last_failure_;
  return absl::UnavailableError(absl::StrCat(
      "no acknowledgement from a server at ", address_, " within ", timeout.count(), " s",
      backlog_.empty() ? "" : absl::StrCat(", with ", backlog_.size(), " records unsent"),
      last_failure_.ok() ? "" : absl::StrCat(" (", last_failure_.message(), ")"),
      "; check that nudge-server is running there"));
}

void Uplink::Stop() {
  {
    const std::lock_guard lock(mutex_);
    stopped_ = true;
    if (stream_ != nullptr) stream_->Cancel();
    changed_.notify_all();
    frames_came_.notify_one();
  }
  if (thread_.joinable()) thread_.join();
  if (compressor_.joinable()) compressor_.join();
}

std::shared_ptr<const Actor> Uplink::actor() const {
  const std::lock_guard lock(mutex_);
  return actor_;
}

absl::Status Uplink::refusal() const {
  const std::lock_guard lock(mutex_);
  return IsRefusal(last_failure_) ? last_failure_ : absl::OkStatus();
}

RobotStatus Uplink::status() const {
  const std::lock_guard lock(mutex_);
  RobotStatus status = status_;
  status.next_version = actor_->version();
  status.unacknowledged = std::ssize(backlog_);
  if (!status.connected) status.problem = std::string(last_failure_.message());
  return status;
}

}  // namespace nudge
