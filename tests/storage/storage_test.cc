#include <future>

#include "domain/file.h"
#include "storage/database.h"
#include "storage/ingest.h"
#include "storage/versions.h"
#include "tests/support/fixtures.h"

namespace nudge::test {
namespace {

using storage::Connection;
using storage::Database;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;

class StorageTest : public testing::Test {
 protected:
  void SetUp() override {
    for (const char* name : {"first", "second"}) {
      ASSERT_OK(database_->Write(
          [&](Connection& sql) { return storage::AddTask(sql, {.name = name}).status(); }));
    }
  }

  absl::StatusOr<storage::Ingested> Store(const std::vector<Record>& records, int task = 1) {
    absl::StatusOr<storage::Ingested> result;
    NUDGE_RETURN_IF_ERROR(database_->Write([&](Connection& sql) {
      result = storage::Ingest(sql, task, "arm", records);
      return result.status();
    }));
    return result;
  }

  SessionStatus Counts() {
    SessionStatus status;
    EXPECT_TRUE(
        database_->Read([&](Connection& sql) { return storage::CountEpisodes(sql, 1, status); })
            .ok());
    return status;
  }

  // Why a database that `script` made is refused. It must be left as it was.
  std::string RefusalOf(const std::string& script) {
    const TempFolder other;
    EXPECT_TRUE(Connection::Open(other / "nudge.db", Connection::Access::kWrite)
                    .value()
                    ->RunScript(script)
                    .ok());
    const std::string before = ReadFile(other / "nudge.db").value();
    std::string refusal = Refusal(Database::Open(other / ""));
    EXPECT_EQ(ReadFile(other / "nudge.db").value(), before);
    return refusal;
  }

  TempFolder folder_;
  std::unique_ptr<Database> database_ = Database::Open(folder_ / "data").value();
};

TEST_F(StorageTest, TicksComeBackAsTheyWentIn) {
  std::vector<Tick> ticks = Ticks("Rphn");
  ticks[1].reward = 0.5f;
  ASSERT_OK(Store({ticks.begin(), ticks.end()}));
  for (Tick& tick : ticks) tick.episode.clear();
  database_.reset();
  database_ = Database::Open(folder_ / "data").value();
  EXPECT_EQ(
      database_->Read([](Connection& sql) { return storage::ReadTicks(sql, 1, 0, 9); }).value(),
      ticks);
}

TEST_F(StorageTest, ATickSentTwiceIsStoredOnce) {
  const auto records = Records("Rphh", Outcome::kSuccess);
  EXPECT_EQ(Store({records.begin(), records.begin() + 3})->new_ticks, 3);
  EXPECT_EQ(Store(records)->new_ticks, 1);
  EXPECT_EQ(Store(records)->new_ticks, 0);
  EXPECT_EQ(Counts().episodes, 1);
  EXPECT_EQ(Counts().ticks, 4);
  EXPECT_EQ(Counts().human_ticks, 2);
}

TEST_F(StorageTest, AGapIsCountedAndReportedUnlessTheRobotStatedIt) {
  auto records = Records("p__p_p_", Outcome::kFailure);
  std::get<Tick>(records[1]).dropped_before = 2;
  const std::string id = EpisodeOf(records[0]);
  EXPECT_THAT(Store(records).value().gaps, ElementsAre(FieldsAre(id, 4, 1), FieldsAre(id, 6, 1)));
  EXPECT_EQ(Counts().missing_ticks, 4);
}

TEST_F(StorageTest, AnUploadThatContradictsWhatIsStoredIsUndoneWhole) {
  const auto ended = Records("pp", Outcome::kSuccess);
  ASSERT_OK(Store(ended));
  EXPECT_THAT(Refusal(Store(ended, 2)), HasSubstr("another task"));
  auto records = Records("ppp", Outcome::kSuccess);
  records.emplace_back(Ticks("ppp", EpisodeOf(ended[0]))[2]);
  EXPECT_THAT(Refusal(Store(records)), HasSubstr("after the end"));
  EXPECT_EQ(Counts().ticks, 2);
}

TEST_F(StorageTest, AFailedWriteDoesNotSpoilItsBatch) {
  std::promise<void> queued;
  const auto ignore = [](const absl::Status&) {};
  database_->Write([&](Connection&) { return queued.get_future().wait(), absl::OkStatus(); },
                   ignore);
  for (const bool fails : {false, true, false}) {
    database_->Write(
        [fails](Connection& sql) {
          NUDGE_RETURN_IF_ERROR(
              storage::Ingest(sql, 1, "arm", Records("p", Outcome::kSuccess)).status());
          return fails ? Invalid("no") : absl::OkStatus();
        },
        ignore);
  }
  queued.set_value();
  ASSERT_OK(Store({}));
  EXPECT_EQ(Counts().episodes, 2);
}

TEST_F(StorageTest, OnlyAnUnaidedSuccessCountsForAVersion) {
  const auto discarded = Records("Rp", Outcome::kSuccess);
  const auto relabelled = Records("Rp", Outcome::kFailure);
  for (const auto& records : {discarded, relabelled, Records("Rh", Outcome::kSuccess),
                              Records("Rp", Outcome::kTimeout), Records("Rp", Outcome::kAborted)}) {
    ASSERT_OK(Store(records));
  }
  ASSERT_OK(database_->Write([&](Connection& sql) {
    NUDGE_RETURN_IF_ERROR(storage::AddLabel(sql, 1, EpisodeOf(discarded[0]), {.discarded = true}));
    NUDGE_RETURN_IF_ERROR(storage::AddLabel(sql, 1, EpisodeOf(relabelled[0]), {Outcome::kSuccess}));
    return storage::AddVersion(sql, 1, {.checksum = std::string(64, 'f')}, "file");
  }));
  const VersionSummary version =
      database_->Read([](Connection& sql) { return storage::ListVersions(sql, 1); }).value().at(0);
  EXPECT_EQ(version.episodes, 3);
  EXPECT_EQ(version.successes, 1);
}

TEST_F(StorageTest, TheFolderIsPrivateAndHasOneOwner) {
  EXPECT_EQ(std::filesystem::status(folder_ / "data").permissions(),
            std::filesystem::perms::owner_all);
  EXPECT_THAT(Refusal(Database::Open(folder_ / "data")), HasSubstr("another nudge-server"));
}

TEST_F(StorageTest, AForeignOrNewerDatabaseIsRefusedUntouched) {
  EXPECT_THAT(RefusalOf("CREATE TABLE notes (text)"), HasSubstr("another program's database"));
  EXPECT_THAT(RefusalOf("PRAGMA application_id = 0x4e444745; PRAGMA user_version = 99"),
              HasSubstr("schema 99"));
}

}  // namespace
}  // namespace nudge::test
