// A real robot and a real server, after one of them has been away or gone back in time.
#include <cmath>
#include <map>
#include <mutex>

#include "absl/strings/escaping.h"
#include "actor/actor.h"
#include "client/link/spool.h"
#include "domain/file.h"
#include "tests/support/client_peer.h"
#include "tests/support/rig.h"

namespace nudge::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

const std::vector<float> kValues = {0, 0};

class RecoveryTest : public Rig {
 protected:
  RobotOptions Listening() {
    RobotOptions options = Options();
    options.notify = [this](const std::string& line) {
      const std::lock_guard lock(mutex_);
      told_ += line + "\n";
    };
    return options;
  }

  std::string Told() {
    const std::lock_guard lock(mutex_);
    return told_;
  }

  // Leaves one corrected episode in a spool, with the server stopped.
  void CloseDuringAnOutage() {
    RobotOptions options = Listening();
    options.close_timeout = Seconds(0.05);
    Robot robot(address_, options);
    server_.reset();
    Play(robot, "Rphhh");
    EXPECT_THAT(Thrown([&] { robot.Close(); }),
                HasSubstr("6 records unsent, which are kept in " + robot.status().spool.folder));
  }

  void Replace(const std::string& from, const std::string& to) {
    server_.reset();
    std::filesystem::remove_all(folder_ / to);
    std::filesystem::copy(folder_ / from, folder_ / to, std::filesystem::copy_options::recursive);
    StartServer();
  }

  std::mutex mutex_;
  std::string told_;
};

TEST_F(RecoveryTest, WhatAClosedRobotLeftArrivesWithTheNextEvenAfterTheSessionHasStopped) {
  CloseDuringAnOutage();
  EXPECT_THAT(Told(), HasSubstr("closed with 6 records unsent, which are kept in"));
  StartServer();
  Admin().StopSession("reach");
  Connect().Close();
  EXPECT_EQ(Admin().Status("reach").human_ticks, 3);
  EXPECT_EQ(Admin().ListEpisodes("reach").at(0).outcome, "success");
  EXPECT_TRUE(std::filesystem::is_empty(folder_ / "spool"));
}

// Version 0.1.0 wrote these bytes. It finished an episode of two corrections, and was killed after
// one correction of the next.
TEST_F(RecoveryTest, ASpoolFromTheReleasedClientArrives) {
  std::string records;
  ASSERT_TRUE(absl::HexStringToBytes(
      "f54e44313c00000033323533393866650a3a0a20643334626532656434336633333166363732393236346630"
      "373935366362663720022a0a0a08000000000000000032080000000000000000f54e44314300000062383835"
      "633434370a410a20643334626532656434336633333166363732393236346630373935366362663710011880"
      "c2d72f20022a0a0a080000803f0000000032080000803f00000000f54e443128000000333431393835396512"
      "260a20643334626532656434336633333166363732393236346630373935366362663710021801f54e44313c"
      "00000035353735366133640a3a0a206266656462383463346330666537313833666531356464333730316236"
      "63336220022a0a0a08000000000000000032080000000000000000",
      &records));
  const std::filesystem::path spool = folder_ / "spool" / RandomEpisodeId();
  std::filesystem::create_directories(spool);
  ASSERT_OK(WriteFile(spool / "000000000000.records", records));
  ASSERT_OK(WriteFile(spool / "label",
                      address_ + "\nreach\n" + LinearPolicy().spec().fingerprint + "\n\n"));
  Connect().Close();
  std::map<std::string, std::int64_t> corrections;
  for (const auto& episode : Admin().ListEpisodes("reach")) {
    corrections[episode.outcome] += episode.human_ticks;
  }
  EXPECT_THAT(corrections, ElementsAre(Pair("aborted", 1), Pair("success", 2)));
  EXPECT_FALSE(std::filesystem::exists(spool));
}

TEST_F(RecoveryTest, AnotherServerOnTheSamePortIsNotSentTheSpool) {
  const std::time_t made = std::time(nullptr);
  CloseDuringAnOutage();
  std::filesystem::rename(folder_ / "data", folder_ / "first");
  StartServer();
  ASSERT_TRUE(Eventually([&] { return std::time(nullptr) > made; }));
  Admin().StartSession({"reach", "linear"});
  Robot(address_, Listening()).Close();
  EXPECT_EQ(Admin().Status("reach").ticks, 0);
  EXPECT_THAT(Told(), HasSubstr("made for another server"));
  Replace("first", "data");
  Connect().Close();
  EXPECT_EQ(Admin().Status("reach").ticks, 5);
}

TEST_F(RecoveryTest, RefusedRecordsInASpoolBlockNoOther) {
  {
    std::vector<Record> records = Records("hhhh", Outcome::kSuccess);
    std::get<Tick>(records[1]).action[0] = NAN;
    records.emplace_back(Ticks("____h", EpisodeOf(records[0]))[0]);  // after its episode's end
    for (Record& record : Records("hh", Outcome::kSuccess)) records.push_back(std::move(record));
    Spool spool(folder_ / "spool", {address_, "reach", LinearPolicy().spec().fingerprint},
                {.bytes = 1 << 20}, [](const std::string&) {});
    for (const Record& record : records) spool.Append(record);
    spool.Write();
  }
  Robot robot(address_, Listening());
  robot.Close();
  EXPECT_EQ(Admin().Status("reach").human_ticks, 5);
  EXPECT_EQ(robot.status().lost_ticks, 2);
  EXPECT_THAT(Told(), HasSubstr("refused 2 records (action[0] is nan"));
}

TEST_F(RecoveryTest, ARobotAheadOfARestoredBackupCarriesOnAndSaysWhatIsMissing) {
  Robot robot(address_, Listening());
  Play(robot, "Rp");
  robot.Sync();
  Replace("data", "backup");
  Play(robot, "hhhhhh");
  robot.Sync();
  Admin().Wait("reach");
  robot.Sync();
  robot.BeginEpisode();
  ASSERT_GT(robot.status().version, 0);
  auto steps = [&, tick = 0](int ticks, Control control) mutable {
    for (int i = 0; i < ticks; ++i) {
      robot.Noise(kValues);
      robot.Step({kValues}, std::vector(2, 1.f), control, {.capture_ns = tick++ * kTickNs});
    }
  };
  steps(3, Control::kPolicy);
  robot.Sync();

  Replace("backup", "data");
  robot.Sync();
  EXPECT_EQ(robot.status().next_version, 0);
  EXPECT_THAT(Told(), AllOf(HasSubstr("lacks 9 ticks"), HasSubstr("2 episodes")));
  steps(4, Control::kPolicy);  // of a version that the server has never heard of
  steps(4, Control::kHuman);
  robot.EndEpisode(Outcome::kSuccess);
  robot.Sync();
  const SessionStatus status = Admin().Wait("reach");
  EXPECT_EQ(status.problem, "");
  EXPECT_EQ(status.ticks, 10);
  EXPECT_EQ(status.missing_ticks, 3);
  EXPECT_GT(status.latest_version, 0);

  server_.reset();
  StartServer();
  robot.Sync();
  EXPECT_EQ(robot.status().lost_ticks, 9);
}

TEST_F(RecoveryTest, ABadActorIsRefusedAndTheLastGoodOneKept) {
  const PolicySpec policy = LinearPolicy().spec();
  const auto sealed = [](const PolicySpec& spec, int version, float value) {
    return Actor::Seal(Actor::ConstantTensors(spec, std::vector(spec.noise_size(), value)), "reach",
                       version, spec);
  };
  PolicySpec other = policy;
  other.fingerprint[0] ^= 1;
  PolicySpec longer = policy;
  ++longer.horizon;
  std::string damaged = sealed(policy, 2, 1);
  damaged.back() ^= 1;
  const std::vector<std::pair<std::string, std::string>> faults = {
      {damaged, "checksum"},
      {sealed(other, 2, 1), "fingerprint"},
      {sealed(longer, 2, 1), "trained for"},
      {sealed(policy, 2, NAN), "finite"}};
  for (const auto& [file, cause] : faults) {
    told_.clear();
    const ScriptedPeer peer({.actor_files = {sealed(policy, 1, 0.5f), file}});
    Robot robot(peer.address(), Listening());
    robot.Sync();
    EXPECT_THAT(Told(), AllOf(HasSubstr("keeping the last good version"), HasSubstr(cause)));
    robot.BeginEpisode();
    EXPECT_EQ(robot.status().version, 1);
    EXPECT_THAT(robot.Noise(kValues), testing::Each(0.5f));
  }
}

}  // namespace
}  // namespace nudge::test
