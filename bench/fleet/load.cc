// The load of `./run bench fleet`: many robots on one thread, each with its own connection. Like
// the client, a robot starts with an inquiry, has one upload in flight, sends all that has piled up
// behind it, and exchanges long messages as pieces. Unlike the client it runs no policy and keeps
// no spool, so that the cores are left to the server.
#include <grpcpp/channel.h>
#include <grpcpp/completion_queue.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <deque>
#include <iostream>

#include "client/error.h"
#include "domain/tensor_file.h"
#include "nlohmann/json.hpp"
#include "nudge/v1/robot.grpc.pb.h"
#include "policy/bundle.h"
#include "proto/convert.h"
#include "transport/channel.h"
#include "transport/pieces.h"
#include "transport/settings.h"

namespace nudge {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

struct Options {
  std::string server;
  std::string task;
  std::string policy;
  std::string ticks_file;
  int robots = 200;
  std::int64_t ticks = 0;  // for each robot
  bool flood = false;
};

// The episodes that every robot replays in a cycle.
struct Script {
  explicit Script(const Options& options) : policy(OrThrow(Bundle::Read(options.policy)).spec) {
    const TensorFile file = OrThrow(TensorFile::Read(options.ticks_file));
    const auto states = OrThrow(file.Floats("state", {kAnySize, kAnySize, policy.state_size()}));
    episodes = states.shape[0];
    length = states.shape[1];
    const auto actions = OrThrow(file.Floats("action", {episodes, length, policy.action_size()}));
    const auto human = OrThrow(file.Floats("human", {episodes, length}));
    const auto draws = OrThrow(file.Floats("draw", {episodes, length, policy.noise_size()}));
    int policy_rows = 0;
    for (std::int64_t row = 0; row < episodes * length; ++row) {
      const auto of = [&](const auto& array) {
        const auto first = array.values.begin() + row * array.shape[2];
        return std::vector<float>(first, first + array.shape[2]);
      };
      Tick tick = {.index = row % length,
                   .capture_ns = static_cast<std::int64_t>(1e9 * row / policy.control_hz),
                   .control = human.values[row] > 0 ? Control::kHuman : Control::kPolicy,
                   .observation = {of(states)},
                   .action = of(actions)};
      if (tick.index == 0 || tick.control == Control::kHuman) policy_rows = 0;
      if (tick.control == Control::kPolicy && policy_rows++ % policy.execute == 0) {
        tick.replan = {tick.index, of(states), of(draws), of(draws)};
      }
      ticks.push_back(ToProto(Record(tick)));
    }
  }

  PolicySpec policy;
  std::int64_t episodes = 0;
  std::int64_t length = 0;
  std::vector<v1::Record> ticks;
};

class LoadRobot {
 public:
  struct Event {
    LoadRobot* robot;
    void (LoadRobot::*handle)();
  };

  // Its first episode is cut short, so that the fleet's episodes do not all end together.
  LoadRobot(const Options& options, const Script& script, int number, grpc::CompletionQueue& queue)
      : script_(script),
        row_(number % script.episodes * script.length),
        left_(script.length - (options.flood ? 0 : script.length * number / options.robots)) {
    v1::Hello* hello = sending_.mutable_hello();
    hello->set_protocol(kProtocolVersion);
    hello->set_task(options.task);
    hello->set_robot("load-" + std::to_string(number));
    hello->set_fingerprint(script.policy.fingerprint);
    hello->set_pieces(true);
    stream_ = v1::RobotService::NewStub(OpenChannelTo(Peer::kServer, options.server))
                  ->PrepareAsyncConnect(&context_, &queue);
    stream_->StartCall(&started_);
  }

  // `due` is when the tick should have been made, so a late generator counts against the result.
  void Step(Clock::time_point due) {
    if (episode_.empty()) {
      episode_ = RandomEpisodeId();
      version_ = next_version_;
    }
    v1::Tick& tick = *(*waiting_.add_records() = script_.ticks[row_++]).mutable_tick();
    tick.set_episode(episode_);
    if (tick.has_replan()) tick.mutable_replan()->set_version(version_);
    unacknowledged_.push_back(due);
    if (--left_ > 0) return;
    const std::int64_t next = (row_ + script_.length - 1) / script_.length;
    *waiting_.add_records() = ToProto(
        Record(EpisodeEnd{.episode = std::exchange(episode_, {}),
                          .length = tick.index() + 1,
                          .outcome = next % 2 == 0 ? Outcome::kSuccess : Outcome::kFailure}));
    row_ = next % script_.episodes * script_.length;
    left_ = script_.length;
  }

  void Send() {
    if (writing_) return;
    if (!pieces_.CanWrite()) {
      if (awaiting_ack_ || (sequence_ > 0 && waiting_.records().empty())) return;
      StartUpload();
    }
    if (pieces_.CanWrite()) *sending_.mutable_piece() = pieces_.Next();
    writing_ = true;
    stream_->Write(sending_, &written_);
  }

  bool ready() const { return !next_version_.empty() && sequence_ > 0 && !awaiting_ack_; }
  std::size_t unacknowledged() const { return unacknowledged_.size(); }
  void Cancel() { context_.TryCancel(); }

  std::vector<float> delays_ms;
  int versions = 0;

 private:
  void StartUpload() {
    waiting_.set_sequence(++sequence_);
    waiting_.set_skip_refused(true);
    if (sequence_ == 1) waiting_.mutable_inquiry();
    *sending_.mutable_upload() = std::exchange(waiting_, {});
    in_flight_ = unacknowledged_.size();
    awaiting_ack_ = true;
    if (sending_.ByteSizeLong() > pieces_.piece_bytes()) {
      pieces_.Send(std::make_shared<std::string>(sending_.SerializeAsString()));
    }
  }

  void OnStarted() {
    stream_->Write(sending_, &written_);
    stream_->Read(&received_, &read_);
  }

  void OnWritten() {
    writing_ = false;
    Send();
  }

  void OnRead() {
    if (received_.has_piece()) OrThrow(pieces_.Receive(received_.piece()));
    if (received_.has_run()) {
      next_version_ = received_.run().checksum();
      ++versions;
    }
    if (received_.has_ack() && received_.ack().sequence() == sequence_) {
      for (const auto now = Clock::now(); in_flight_ > 0; --in_flight_) {
        delays_ms.push_back(1000 * Seconds(now - unacknowledged_.front()).count());
        unacknowledged_.pop_front();
      }
      awaiting_ack_ = false;
    }
    Send();
    stream_->Read(&received_, &read_);
  }

  const Script& script_;
  std::int64_t row_;
  std::int64_t left_;  // in this episode
  std::string episode_;
  std::string version_;
  std::string next_version_;

  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientAsyncReaderWriter<v1::RobotMessage, v1::ServerMessage>> stream_;
  Event started_{this, &LoadRobot::OnStarted};
  Event written_{this, &LoadRobot::OnWritten};
  Event read_{this, &LoadRobot::OnRead};
  PieceExchange pieces_;
  v1::Upload waiting_;
  v1::RobotMessage sending_;
  v1::ServerMessage received_;
  std::deque<Clock::time_point> unacknowledged_;
  std::size_t in_flight_ = 0;
  std::uint64_t sequence_ = 0;
  bool awaiting_ack_ = false;
  bool writing_ = true;
};

// Handles the next event, if one comes in time.
void Pump(grpc::CompletionQueue& queue, Seconds patience) {
  void* tag = nullptr;
  bool ok = false;
  const auto until =
      std::chrono::system_clock::now() + std::chrono::duration_cast<Clock::duration>(patience);
  if (queue.AsyncNext(&tag, &ok, until) != grpc::CompletionQueue::GOT_EVENT) return;
  if (!ok) {
    std::cerr << "bench-fleet-load: the server ended a robot's stream; see its log\n";
    std::_Exit(1);
  }
  const auto* event = static_cast<LoadRobot::Event*>(tag);
  (event->robot->*event->handle)();
}

nlohmann::json Run(const Options& options) {
  const Script script(options);
  grpc::CompletionQueue queue;
  std::deque<LoadRobot> robots;
  for (int i = 0; i < options.robots; ++i) robots.emplace_back(options, script, i, queue);
  while (!std::ranges::all_of(robots, &LoadRobot::ready)) Pump(queue, Seconds(1));

  const auto start = Clock::now();
  const Seconds apart(1 / (script.policy.control_hz * options.robots));
  const std::int64_t turn = options.flood ? script.length : 1;
  for (std::int64_t i = 0; i < options.ticks / turn * options.robots; ++i) {
    LoadRobot& robot = robots[i % options.robots];
    const auto due = start + std::chrono::duration_cast<Clock::duration>(i * apart);
    while (options.flood ? std::cmp_greater(robot.unacknowledged(), turn) : Clock::now() < due) {
      Pump(queue, options.flood ? Seconds(1) : due - Clock::now());
    }
    for (int tick = 0; tick < turn; ++tick) robot.Step(options.flood ? Clock::now() : due);
    robot.Send();
  }
  while (std::ranges::any_of(robots, &LoadRobot::unacknowledged)) Pump(queue, Seconds(1));
  const double seconds = Seconds(Clock::now() - start).count();

  std::vector<float> delays;
  for (LoadRobot& robot : robots) {
    delays.insert(delays.end(), robot.delays_ms.begin(), robot.delays_ms.end());
    robot.Cancel();
  }
  queue.Shutdown();
  void* tag = nullptr;
  for (bool ok = false; queue.Next(&tag, &ok);) {
  }
  std::ranges::sort(delays);
  return {{"ticks", delays.size()},
          {"seconds", seconds},
          {"ack_p50_ms", delays.at(delays.size() / 2)},
          {"ack_p99_ms", delays.at(delays.size() * 99 / 100)},
          {"ack_max_ms", delays.back()},
          {"versions_pushed", robots.front().versions - 1}};
}

}  // namespace
}  // namespace nudge

int main(int argc, char** argv) try {
  nudge::Options options;
  CLI::App app("The robots of `./run bench fleet`.");
  app.add_option("--server", options.server)->required();
  app.add_option("--task", options.task)->required();
  app.add_option("--policy", options.policy)->required();
  app.add_option("--script", options.ticks_file)->required();
  app.add_option("--robots", options.robots)->check(CLI::PositiveNumber);
  app.add_option("--ticks", options.ticks, "For each robot")->required();
  app.add_flag("--flood", options.flood, "Whole episodes, as fast as they are acknowledged");
  CLI11_PARSE(app, argc, argv);
  std::cout << nudge::Run(options) << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << "bench-fleet-load: " << error.what() << '\n';
  return 1;
}
