#include <future>

#include "domain/file.h"
#include "storage/database.h"
#include "storage/images.h"
#include "storage/ingest.h"
#include "storage/removal.h"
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

  template <typename Query, typename... Arguments>
  auto Ask(Query query, Arguments... arguments) {
    return database_->Read([&](Connection& sql) { return query(sql, arguments...); }).value();
  }

  template <typename Change, typename... Arguments>
  absl::Status Do(Change change, Arguments... arguments) {
    return database_->Write([&](Connection& sql) { return StatusOf(change(sql, arguments...)); });
  }

  absl::Status Script(const std::string& script) {
    return database_->Write([&](Connection& sql) { return sql.RunScript(script); });
  }

  // As if inversion had given a target to each of `ticks` and found no more to cut.
  absl::Status Cut(storage::UncutEpisode episode, const std::vector<int>& ticks) {
    storage::CutProgress progress = {
        .episode = episode, .cut_to = episode.length, .exhausted = true};
    for (const int tick : ticks) progress.targets.push_back({.tick = tick, .rows = 1});
    return Do(storage::SaveProgress, 1, progress);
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

TEST_F(StorageTest, APressWhoseTicksWereDroppedStillCountsAsHelp) {
  std::vector<Record> records = Records("Rp__p", Outcome::kSuccess, Ticks("p")[0].episode);
  std::get<EpisodeEnd>(records.back()).human_ticks = 2;
  ASSERT_OK(Store(records));
  EXPECT_EQ(Counts().human_ticks, 2);
  EXPECT_EQ(Ask(storage::CountUses, 1, 2).lost, 2);

  ASSERT_OK(Store({Ticks("__h")[0]}));
  EXPECT_EQ(Counts().human_ticks, 2);
  EXPECT_EQ(Ask(storage::CountUses, 1, 2).lost, 1);
}

TEST_F(StorageTest, AnAbandonedEpisodeIsCutToItsEndAndCanBeTakenUpAgain) {
  const auto records = Records("Rhhhh", Outcome::kSuccess);
  ASSERT_OK(Store({records.begin(), records.begin() + 3}));
  ASSERT_OK(Do(storage::Abandon, Ask(storage::ListRunning).at(0)));
  const storage::UncutEpisode abandoned = Ask(storage::ListUncut, 1, 9).at(0);
  EXPECT_TRUE(abandoned.ended);
  ASSERT_OK(Cut(abandoned, {1, 2}));
  EXPECT_EQ(Ask(storage::CountUncut, 1), 0);

  EXPECT_EQ(Store(records)->new_ticks, 2);
  ASSERT_OK(Cut(abandoned, {1, 2}));  // a batch that was under way changes nothing
  EXPECT_EQ(Ask(storage::CountUncut, 1), 2);
  ASSERT_OK(Cut(Ask(storage::ListUncut, 1, 9).at(0), {2, 3, 4}));
  EXPECT_EQ(Counts().targets, 4);
  int episodes = 0;
  Ask(
      storage::ReadNewData, 1, storage::DataCursor(), 100, [](const NoiseTarget&) {},
      [&](const Episode&) { ++episodes; });
  EXPECT_EQ(episodes, 1);
}

TEST_F(StorageTest, AStartReadsEveryCorrectionButOnlyTheNewestEpisodes) {
  for (int i = 0; i < 5; ++i) {
    ASSERT_OK(Store(Records(std::string(i + 1, 'h'), Outcome::kSuccess)));
    ASSERT_OK(Cut(Ask(storage::ListUncut, 1, 9).at(0), {i}));
  }
  ASSERT_OK(
      Script(absl::StrCat("UPDATE episodes SET ticks = ", storage::kMaxEpisodeTicksRead / 2)));
  std::vector<std::int64_t> corrections;
  std::vector<std::int64_t> lengths;
  Ask(
      storage::ReadNewData, 1, storage::DataCursor(), 100,
      [&](const NoiseTarget& target) { corrections.push_back(target.tick); },
      [&](const Episode& episode) { lengths.push_back(episode.end.length); });
  EXPECT_THAT(corrections, ElementsAre(0, 1, 2, 3, 4));
  EXPECT_THAT(lengths, ElementsAre(4, 5));
}

TEST_F(StorageTest, OnlyOldEpisodesWithNoTakeoverLoseTheirImages) {
  for (int i = 0; i < storage::kKeptNewest + 4; ++i) {
    // The second has a takeover, and the third's noise is still to be found from its images.
    auto records = Records(i == 1 ? "Rh" : (i == 2 ? "pp" : "Rp"), Outcome::kSuccess);
    std::get<Tick>(records[0]).observation.images = {{"wrist", "jpeg"}};
    ASSERT_OK(Store(records));
  }
  ASSERT_OK(Script("UPDATE episodes SET arrived = arrived - 31 * 86400 WHERE id != 4"));
  EXPECT_THAT(Ask(storage::ListOldUnaidedEpisodes, 1), ElementsAre(1));
  for (const int episode : {1, 2}) ASSERT_OK(Do(storage::PruneSomeImages, 1, episode));
  EXPECT_EQ(Ask(storage::ReadImages, 1, 0, false).size(), 0);
  EXPECT_EQ(Ask(storage::ReadImages, 2, 0, false).size(), 1);
  EXPECT_EQ(Ask(storage::ReadTicks, 1, 0, 9).size(), 2);
}

TEST_F(StorageTest, DeletingOneTaskDoesNotHideTheLabelsOfAnother) {
  const auto kept = Records("h", Outcome::kSuccess);
  const auto other = Records("h", Outcome::kSuccess);
  const storage::Label discard = {.discarded = true};
  ASSERT_OK(Store(kept));
  ASSERT_OK(Cut(Ask(storage::ListUncut, 1, 9).at(0), {0}));
  ASSERT_OK(Store(other, 2));
  ASSERT_OK(Do(storage::AddLabel, 2, EpisodeOf(other[0]), discard));
  const auto cursor = Ask(
      storage::ReadNewData, 1, storage::DataCursor(), 100, [](const NoiseTarget&) {},
      [](const Episode&) {});
  ASSERT_OK(Script("DELETE FROM tasks WHERE id = 2"));
  ASSERT_OK(Do(storage::AddLabel, 1, EpisodeOf(kept[0]), discard));
  EXPECT_TRUE(Ask(storage::RelabelledSince, 1, cursor));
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
