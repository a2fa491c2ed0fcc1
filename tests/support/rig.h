#pragma once

#include <functional>
#include <optional>

#include "client/operator.h"
#include "client/robot.h"
#include "sim/server_process.h"
#include "tests/support/fixtures.h"

namespace nudge::test {

// Learning is regularised, so a single correction of size 1 is reproduced only to within this.
inline constexpr float kShrinkage = 0.25f;

// A real server process with the policies "linear" and "other", and a session on task "reach".
class Rig : public testing::Test {
 protected:
  Rig();
  ~Rig() override { StopServer(); }

  // On the same data and port as before, and with any further `flags`.
  void StartServer(const std::vector<std::string>& flags = {});

  // Fails the test if a sanitizer has reported on the server, whose log nobody else reads.
  void StopServer();

  RobotOptions Options(const std::string& task = "reach");
  Robot Connect(const std::string& task = "reach") { return {address_, Options(task)}; }
  Operator Admin() const { return Operator(address_); }

  // One episode of Ticks' script, in which each takeover tick sends `wanted` in both actions.
  static void Play(Robot& robot, const std::string& script, Outcome outcome = Outcome::kSuccess,
                   float wanted = 1);

  // What the robot's next episode would do at the origin, averaged over draws.
  static float MeanAction(Robot& robot);

  TempFolder folder_;
  std::string address_ = "127.0.0.1:0";
  std::optional<sim::ServerProcess> server_;
};

// The message of the Error that `call` throws; empty if it throws none.
std::string Thrown(const std::function<void()>& call);

// False if `condition` does not come true within half a minute.
bool Eventually(const std::function<bool()>& condition);

}  // namespace nudge::test
