// How the server treats a client that sends raw, unvalidated messages.
#include <grpcpp/channel.h>

#include <cmath>
#include <deque>

#include "actor/actor.h"
#include "domain/validation.h"
#include "nudge/v1/robot.grpc.pb.h"
#include "proto/convert.h"
#include "tests/support/rig.h"
#include "transport/channel.h"
#include "transport/settings.h"

namespace nudge::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class ProtocolTest : public Rig {
 protected:
  v1::RobotMessage Hello(int protocol = kProtocolVersion) const {
    v1::RobotMessage message;
    message.mutable_hello()->set_protocol(protocol);
    message.mutable_hello()->set_task("reach");
    message.mutable_hello()->set_robot("raw");
    message.mutable_hello()->set_fingerprint(LinearPolicy().spec().fingerprint);
    return message;
  }

  static v1::RobotMessage Upload(const std::vector<Tick>& ticks) {
    v1::RobotMessage message;
    message.mutable_upload()->set_sequence(7);
    AppendProtos(std::vector<Record>(ticks.begin(), ticks.end()),
                 message.mutable_upload()->mutable_records());
    return message;
  }

  // Sends them, reads to the end, and gives the stream's error.
  std::string Converse(const std::vector<v1::RobotMessage>& messages) {
    grpc::ClientContext context;
    const auto stub = v1::RobotService::NewStub(OpenChannelTo(Peer::kServer, address_));
    const auto stream = stub->Connect(&context);
    for (const auto& message : messages) stream->Write(message);
    stream->WritesDone();
    for (v1::ServerMessage reply; stream->Read(&reply);) replies_.push_back(reply);
    return stream->Finish().error_message();
  }

  std::string FirstRefusal(const v1::RobotMessage& upload) {
    EXPECT_EQ(Converse({Hello(), upload}), "");
    const auto& refusals = replies_.back().ack().refusals();
    return refusals.empty() ? "" : refusals[0].reason();
  }

  std::vector<v1::ServerMessage> replies_;
};

TEST(Convert, RecordsSurviveTheWire) {
  std::vector<Record> records = Records("Rphn", Outcome::kTimeout);
  std::get<Tick>(records[2]).observation.images = {{"top", "\xff\xd8"}};
  std::get<EpisodeEnd>(records[4]).reward = 0;
  for (const Record& record : records) EXPECT_EQ(FromProto(ToProto(record)), record);
}

TEST_F(ProtocolTest, AHelloGetsTheVersionAndAnUploadItsAck) {
  EXPECT_EQ(Converse({Hello(), Upload(Ticks("_Rp"))}), "");
  std::vector<int> kinds;
  kinds.reserve(replies_.size());
  for (const auto& reply : replies_) kinds.push_back(reply.kind_case());
  using Reply = v1::ServerMessage;
  ASSERT_THAT(kinds, ElementsAre(Reply::kWeights, Reply::kRun, Reply::kSession, Reply::kAck));
  EXPECT_EQ(replies_[3].ack().sequence(), 7);
  EXPECT_EQ(replies_[3].ack().gaps(0).count(), 1);
  EXPECT_EQ(Admin().Status("reach").ticks, 2);
}

TEST_F(ProtocolTest, ABadGreetingIsRefused) {
  EXPECT_THAT(Converse({Hello(2)}), HasSubstr("speaks protocol 2 but the server speaks 1"));
  EXPECT_THAT(Converse({Upload(Ticks("p"))}), HasSubstr("must be a hello"));
  EXPECT_THAT(Converse({Hello(), Hello()}), HasSubstr("only uploads"));
}

TEST_F(ProtocolTest, ABadTickIsRefusedByNameAndCostsNoOther) {
  std::vector<Tick> ticks = Ticks("hh");
  ticks[1].action[0] = NAN;
  EXPECT_THAT(FirstRefusal(Upload(ticks)), HasSubstr("action[0] is nan"));
  ticks[1].action = {1};
  EXPECT_THAT(FirstRefusal(Upload(ticks)), HasSubstr("action has 1 values"));
  v1::RobotMessage unstated = Upload(Ticks("__h"));
  unstated.mutable_upload()->mutable_records(0)->mutable_tick()->clear_control();
  EXPECT_THAT(FirstRefusal(unstated), HasSubstr("control must be"));
  EXPECT_EQ(Admin().Status("reach").ticks, 1);
}

TEST_F(ProtocolTest, TicksAtAWrongRateAreKept) {
  std::vector<Tick> ticks = Ticks("hhhhhhhhhh");
  for (Tick& tick : ticks) tick.capture_ns /= 5;
  EXPECT_EQ(Converse({Hello(), Upload({ticks.begin(), ticks.end() - 1}), Upload({ticks.back()})}),
            "");
  EXPECT_EQ(Admin().Status("reach").human_ticks, 10);
  EXPECT_FALSE(Admin().ListEpisodes("reach").at(0).discarded);
}

TEST_F(ProtocolTest, PiecesMustMakeUpAnUpload) {
  const auto piece = [](const std::string& data, bool last) {
    v1::RobotMessage message;
    message.mutable_piece()->set_data(data);
    message.mutable_piece()->set_last(last);
    return message;
  };
  const std::string whole = Upload(Ticks("hh")).SerializeAsString();
  EXPECT_THAT(Converse({Hello(), piece(whole.substr(0, 9), true)}),
              HasSubstr("do not form a valid message"));
  EXPECT_THAT(Converse({Hello(), piece(Hello().SerializeAsString(), true)}),
              HasSubstr("only uploads"));
  EXPECT_EQ(Converse({Hello(), piece(whole.substr(0, 9), false), piece(whole.substr(9), true)}),
            "");
  EXPECT_EQ(Admin().Status("reach").human_ticks, 2);
}

TEST_F(ProtocolTest, WhatIsOverALimitIsRefused) {
  std::vector<Tick> ticks = Ticks("p");
  ticks[0].index = kMaxEpisodeTicks;
  EXPECT_THAT(FirstRefusal(Upload(ticks)), HasSubstr("outside an episode's limit"));
  v1::RobotMessage many = Upload({});
  for (int i = 0; i <= 100'000; ++i) many.mutable_upload()->add_records();
  EXPECT_THAT(Converse({Hello(), many}), HasSubstr("limit of 100000 records"));
  v1::RobotMessage large = Hello();
  large.mutable_hello()->mutable_robot()->resize(kMaxMessageBytes, 'a');
  EXPECT_THAT(Converse({large}), HasSubstr("larger than max"));
}

TEST_F(ProtocolTest, ARobotBeyondTheLimitOfStreamsIsTurnedAwayUntilOneLeaves) {
  const auto stub = v1::RobotService::NewStub(OpenChannelTo(Peer::kServer, address_));
  std::deque<grpc::ClientContext> contexts(1024);
  std::vector<decltype(stub->Connect(nullptr))> streams;
  const v1::RobotMessage hello = Hello();
  for (grpc::ClientContext& context : contexts) {
    v1::ServerMessage reply;
    streams.push_back(stub->Connect(&context));
    ASSERT_TRUE(streams.back()->Write(hello) && streams.back()->Read(&reply));
  }
  EXPECT_THAT(Thrown([&] { Connect(); }), testing::StartsWith("the server has its limit of 1024"));
  for (grpc::ClientContext& context : contexts) context.TryCancel();
  EXPECT_TRUE(Eventually([&] { return Thrown([&] { Connect(); }).empty(); }));
}

TEST_F(ProtocolTest, ASlowReaderSkipsToTheNewestVersion) {
  constexpr int kChanges = 200;
  Robot teacher = Connect();
  Play(teacher, "hhhh");
  teacher.Sync();
  const std::int64_t learned = Admin().Wait("reach").latest_version;
  teacher.Close();

  grpc::ClientContext context;
  const auto stub = v1::RobotService::NewStub(OpenChannelTo(Peer::kServer, address_));
  const auto stream = stub->Connect(&context);
  stream->Write(Hello());
  const Operator admin = Admin();
  for (int i = 0; i < kChanges; ++i) admin.Pin("reach", i % 2 == 0 ? 0 : learned);
  stream->Write(Upload({}));
  std::vector<std::string> named;
  for (v1::ServerMessage reply; stream->Read(&reply) && !reply.has_ack();) {
    if (reply.has_run()) named.push_back(reply.run().checksum());
  }
  context.TryCancel();
  ASSERT_THAT(named.size(), testing::AllOf(testing::Gt(0), testing::Lt(kChanges / 2)));
  EXPECT_EQ(named.back(), Actor::Parse(admin.Pull("reach", learned).file)->checksum());
}

}  // namespace
}  // namespace nudge::test
