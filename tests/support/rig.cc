#include "tests/support/rig.h"

#include <cstdlib>
#include <numeric>
#include <thread>

#include "absl/strings/match.h"
#include "domain/file.h"

namespace nudge::test {
namespace {

// So that no test's robot spools in the user's own state folder.
class PrivateSpools : public testing::Environment {
  void SetUp() override { setenv("NUDGE_SPOOL", (folder_.emplace() / "spool").c_str(), 1); }
  void TearDown() override { folder_.reset(); }

  std::optional<TempFolder> folder_;
};

[[maybe_unused]] const auto* const kPrivateSpools =
    testing::AddGlobalTestEnvironment(new PrivateSpools);

}  // namespace

Rig::Rig() {
  WriteLinearBundle(folder_ / "linear");
  WriteLinearBundle(folder_ / "other", "other");
  StartServer();
  Admin().StartSession({"reach", "linear"});
}

void Rig::StartServer(const std::vector<std::string>& flags) {
  StopServer();
  std::vector<std::string> arguments = {"--data",           folder_ / "data", "--policy",
                                        folder_ / "linear", "--policy",       folder_ / "other",
                                        "--listen",         address_};
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  server_.emplace(arguments, folder_ / "server.log");
  address_ = server_->address();
}

void Rig::StopServer() {
  server_.reset();
  const std::string log = ReadFile(folder_ / "server.log").value_or("");
  if (absl::StrContains(log, "Sanitizer")) ADD_FAILURE() << log;
}

RobotOptions Rig::Options(const std::string& task) {
  return {.task = task,
          .policy = folder_ / "linear",
          .name = "arm",
          .seed = 1,
          .spool = folder_ / "spool"};
}

void Rig::Play(Robot& robot, const std::string& script, Outcome outcome, float wanted) {
  robot.BeginEpisode();
  for (const Tick& tick : Ticks(script)) {
    const std::vector<float> state = {0.01f * static_cast<float>(tick.index % 16), 0};
    if (tick.replan) robot.Noise(state);
    robot.Step({state}, std::vector(2, tick.control == Control::kHuman ? wanted : 0), tick.control,
               {.capture_ns = tick.capture_ns});
  }
  robot.EndEpisode(outcome);
}

float Rig::MeanAction(Robot& robot) {
  constexpr int kDraws = 200;
  robot.Sync();
  robot.BeginEpisode();
  float sum = 0;
  for (int i = 0; i < kDraws; ++i) sum += robot.Noise(std::vector(2, 0.f))[0];
  robot.EndEpisode(Outcome::kAborted);
  return kKept * sum / kDraws;
}

std::string Thrown(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

bool Eventually(const std::function<bool()>& condition) {
  return WaitInSlices(Seconds(30), nullptr, [&](Seconds slice) {
    if (condition()) return true;
    std::this_thread::sleep_for(slice / 50);
    return false;
  });
}

}  // namespace nudge::test
