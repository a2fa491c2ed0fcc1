#include "transport/pieces.h"

#include "tests/support/fixtures.h"
#include "transport/settings.h"

namespace nudge::test {
namespace {

using Clock = PieceExchange::Clock;

struct Delivery {
  std::string message;
  double seconds = 0;
  double longest_delay = 0;  // of a piece, and so of a ping that is sent behind it
};

// Sends a message over a simulated link with an unlimited queue and a round trip of 50 ms.
Delivery Deliver(const std::string& message, double bytes_per_second) {
  const auto at = [](double seconds) {
    return Clock::time_point(std::chrono::microseconds(static_cast<std::int64_t>(seconds * 1e6)));
  };
  PieceExchange sender;
  PieceExchange receiver;
  Delivery delivery;
  double& now = delivery.seconds;
  double link_free = 0;
  std::deque<std::pair<double, v1::Piece>> queue;
  sender.Send(std::make_shared<std::string>(message));
  while (!sender.delivered()) {
    while (sender.CanWrite()) {
      const v1::Piece piece = sender.Next(at(now));
      link_free =
          std::max(link_free, now) + static_cast<double>(piece.data().size()) / bytes_per_second;
      delivery.longest_delay = std::max(delivery.longest_delay, link_free - now);
      queue.emplace_back(link_free + 0.05, piece);
    }
    now = queue.front().first;
    delivery.message += receiver.Receive(queue.front().second).value().value_or("");
    queue.pop_front();
    EXPECT_EQ(sender.Receive(receiver.Next(), at(now)).value(), std::nullopt);
  }
  return delivery;
}

TEST(Pieces, FillALinkOfAnySpeedAndLeaveAPingTimeToPass) {
  std::string message(2'400'000, '\0');
  for (std::size_t i = 0; i < message.size(); ++i) message[i] = static_cast<char>(i % 251);
  for (const double kilobits : {32, 128, 1000, 10'000}) {
    const Delivery delivery = Deliver(message, kilobits * 125);
    EXPECT_TRUE(delivery.message == message);
    EXPECT_LT(delivery.longest_delay, kKeepaliveTimeoutMs / 2000.0) << kilobits;
    EXPECT_LT(delivery.seconds, 1.15 * 2'400'000 / (kilobits * 125)) << kilobits;
  }
}

TEST(Pieces, AnEmptyMessageArrives) {
  PieceExchange sender;
  sender.Send(std::make_shared<std::string>());
  EXPECT_EQ(PieceExchange().Receive(sender.Next()).value(), "");
}

TEST(Pieces, AMessageThatNeverEndsIsRefused) {
  PieceExchange receiver;
  v1::Piece piece;
  piece.set_data(std::string(kMaxMessageBytes / 2, 'x'));
  ASSERT_OK(receiver.Receive(piece));
  ASSERT_OK(receiver.Receive(piece));
  EXPECT_THAT(Refusal(receiver.Receive(piece)), testing::HasSubstr("over the limit"));
}

TEST(Pieces, AReceiptForMoreThanWasSentChangesNothing) {
  PieceExchange sender;
  v1::Piece receipt;
  receipt.set_received(1'000'000);
  ASSERT_OK(sender.Receive(receipt));
  EXPECT_EQ(sender.piece_bytes(), PieceExchange().piece_bytes());
}

}  // namespace
}  // namespace nudge::test
