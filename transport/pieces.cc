#include "transport/pieces.h"

#include <algorithm>
#include <utility>

#include "domain/status_macros.h"
#include "transport/settings.h"

namespace nudge {
namespace {

// The window grows while receipts come sooner than this, and shrinks while they come later.
constexpr std::chrono::seconds kTargetDelay(1);

}  // namespace

void PieceExchange::Send(std::shared_ptr<const std::string> message) {
  outgoing_ = std::move(message);
  offset_ = 0;
}

bool PieceExchange::CanWrite() const {
  std::size_t bytes = piece_bytes();
  for (const Sent& sent : in_flight_) bytes += sent.bytes;
  return receipt_due_ || (sending() && bytes <= window_);
}

v1::Piece PieceExchange::Next(Clock::time_point now) {
  v1::Piece piece;
  if (std::exchange(receipt_due_, false)) {
    piece.set_received(received_);
    return piece;
  }
  piece.set_data(outgoing_->substr(offset_, piece_bytes()));
  offset_ += piece.data().size();
  in_flight_.push_back({piece.data().size(), now});
  piece.set_last(offset_ == outgoing_->size());
  if (piece.last()) outgoing_ = nullptr;
  return piece;
}

void PieceExchange::Confirm(std::uint64_t received, Clock::time_point now) {
  for (; confirmed_ < received && !in_flight_.empty(); ++confirmed_) {
    const auto [bytes, at] = in_flight_.front();
    in_flight_.pop_front();
    window_ = now - at < kTargetDelay ? window_ + bytes : window_ - std::min(window_, bytes) / 2;
    window_ = std::clamp(window_, kMinWindow, kMaxWindow);
  }
}

absl::StatusOr<std::optional<std::string>> PieceExchange::Receive(const v1::Piece& piece,
                                                                  Clock::time_point now) {
  if (piece.data().empty() && !piece.last()) {
    Confirm(piece.received(), now);
    return std::nullopt;
  }
  if (incoming_.size() + piece.data().size() > kMaxMessageBytes) {
    return absl::ResourceExhaustedError(
        absl::StrCat("a message is over the limit of ", kMaxMessageBytes >> 20, " MiB"));
  }
  incoming_ += piece.data();
  ++received_;
  receipt_due_ = true;
  if (!piece.last()) return std::nullopt;
  return std::exchange(incoming_, {});
}

bool PieceStream::WriteWhatIsDue() {
  while (exchange_.CanWrite()) {
    if (!write_(exchange_.Next())) return false;
  }
  return true;
}

bool PieceStream::ReadPiece() {
  v1::Piece piece;
  if (!read_(&piece)) return false;
  if (moved_) moved_();
  auto message = exchange_.Receive(piece);
  if (!message.ok()) return false;
  if (message->has_value()) arrived_ = *std::move(message);
  return true;
}

bool PieceStream::Write(const google::protobuf::MessageLite& message) {
  exchange_.Send(std::make_shared<std::string>(message.SerializeAsString()));
  while (!exchange_.delivered()) {
    if (!WriteWhatIsDue() || !ReadPiece()) return false;
  }
  return true;
}

bool PieceStream::Read(google::protobuf::MessageLite* message) {
  while (!arrived_) {
    if (!ReadPiece() || !WriteWhatIsDue()) return false;
  }
  return message->ParseFromString(*std::exchange(arrived_, std::nullopt));
}

}  // namespace nudge
