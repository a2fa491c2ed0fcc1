// Sends long messages in pieces, so that a slow link still shows progress. See piece.proto.
#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "nudge/v1/piece.pb.h"

namespace nudge {

// The metadata key that names the method of a call to OperatorService.Transfer.
inline constexpr const char* kTransferMethodKey = "nudge-method";

// One end's state for both directions of a stream. It does no I/O, and is not thread-safe.
class PieceExchange {
 public:
  using Clock = std::chrono::steady_clock;

  // A message of up to this size may as well be sent whole.
  std::size_t piece_bytes() const { return window_ / kPiecesPerWindow; }

  // Starts sending a message. Call it only while `sending` is false.
  void Send(std::shared_ptr<const std::string> message);
  bool sending() const { return outgoing_ != nullptr; }

  // Whether every piece of every message has its receipt.
  bool delivered() const { return !sending() && in_flight_.empty(); }

  // Next returns the next thing to write: a receipt that is due, or else a piece that fits in the
  // window. Call it only if CanWrite is true.
  bool CanWrite() const;
  v1::Piece Next(Clock::time_point now = Clock::now());

  // Processes a piece or a receipt, and returns the peer's message if that completes it.
  absl::StatusOr<std::optional<std::string>> Receive(const v1::Piece& piece,
                                                     Clock::time_point now = Clock::now());

 private:
  // The smallest window takes 4 s to send at 32 kbit/s, and the largest takes 4 s if a fast link
  // drops to 1 Mbit/s. A keepalive ping waits behind at most one window, and times out after 10 s.
  static constexpr std::size_t kMinWindow = 16 << 10;
  static constexpr std::size_t kMaxWindow = 512 << 10;
  static constexpr std::size_t kPiecesPerWindow = 4;

  struct Sent {
    std::size_t bytes;
    Clock::time_point at;
  };

  void Confirm(std::uint64_t received, Clock::time_point now);

  std::shared_ptr<const std::string> outgoing_;
  std::size_t offset_ = 0;
  std::deque<Sent> in_flight_;
  std::uint64_t confirmed_ = 0;
  std::size_t window_ = kMinWindow;

  std::string incoming_;
  std::uint64_t received_ = 0;
  bool receipt_due_ = false;
};

// Sends and receives whole messages over a blocking stream of pieces, on which the two ends take
// turns. Each call returns false if the stream has ended or is malformed.
class PieceStream {
 public:
  // `stream` is either end of a gRPC call. `moved` is called whenever something arrives.
  template <typename Stream>
  explicit PieceStream(Stream& stream, std::function<void()> moved = {})
      : read_([&stream](v1::Piece* piece) { return stream.Read(piece); }),
        write_([&stream](const v1::Piece& piece) { return stream.Write(piece); }),
        moved_(std::move(moved)) {}

  // Returns when the peer has received the whole message.
  bool Write(const google::protobuf::MessageLite& message);
  bool Read(google::protobuf::MessageLite* message);

 private:
  bool WriteWhatIsDue();
  bool ReadPiece();

  std::function<bool(v1::Piece*)> read_;
  std::function<bool(const v1::Piece&)> write_;
  std::function<void()> moved_;
  PieceExchange exchange_;
  std::optional<std::string> arrived_;
};

}  // namespace nudge
