#include "tests/support/client_peer.h"

#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_builder.h>

#include "client/error.h"
#include "domain/tensor_file.h"
#include "nudge/v1/robot.grpc.pb.h"
#include "proto/convert.h"
#include "transport/settings.h"

namespace nudge {

class ScriptedPeer::Service : public v1::RobotService::Service {
 public:
  explicit Service(Script script) : script_(std::move(script)) {
    for (const std::string& file : script_.actor_files) {
      Version& version = versions_.emplace_back();
      version.weights.mutable_weights()->set_actor_file(file);
      version.run.mutable_run()->set_checksum(
          OrThrow(TensorFile::Parse(file)).metadata["checksum"]);
    }
  }

  grpc::Status Connect(
      grpc::ServerContext* /*context*/,
      grpc::ServerReaderWriter<v1::ServerMessage, v1::RobotMessage>* stream) override {
    std::size_t uploads = 0;
    for (v1::RobotMessage message; stream->Read(&message);) {
      if (!message.has_upload()) continue;
      for (const v1::Record& record : message.upload().records()) {
        if (script_.receive) script_.receive(FromProto(record));
      }
      if (!versions_.empty() && uploads % script_.uploads_per_version == 0) {
        const Version& next = versions_[uploads / script_.uploads_per_version % versions_.size()];
        stream->Write(next.weights);
        stream->Write(next.run);
      }
      ++uploads;
      v1::ServerMessage answer;
      answer.mutable_ack()->set_sequence(message.upload().sequence());
      stream->Write(answer);
    }
    return grpc::Status::OK;
  }

  std::unique_ptr<grpc::Server> server;

 private:
  struct Version {
    v1::ServerMessage weights;
    v1::ServerMessage run;
  };

  Script script_;
  std::vector<Version> versions_;
};

ScriptedPeer::ScriptedPeer(Script script) {
  int port = 0;
  grpc::ServerBuilder builder;
  builder.AddListeningPort(script.listen, grpc::InsecureServerCredentials(), &port);
  builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  service_ = std::make_unique<Service>(std::move(script));
  service_->server = builder.RegisterService(service_.get()).BuildAndStart();
  if (!service_->server) throw Error(absl::UnavailableError("the scripted peer cannot listen"));
  address_ = "127.0.0.1:" + std::to_string(port);
}

ScriptedPeer::~ScriptedPeer() { service_->server->Shutdown(std::chrono::system_clock::now()); }

}  // namespace nudge
