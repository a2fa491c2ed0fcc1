#include <cmath>
#include <random>

#include "domain/draft_file.h"
#include "domain/episodes_file.h"
#include "domain/file.h"
#include "domain/status_macros.h"
#include "domain/tensor_file.h"
#include "tests/support/fixtures.h"

namespace nudge::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TensorFile TwoEpisodes() {
  TensorFile file;
  file.Put("state", {3, 2}, std::vector<float>{1, 2, 3, 4, 5, 6});
  file.Put("action", {3, 2}, std::vector<float>(6, 0.5f));
  file.Put("human", {3}, std::vector<std::uint8_t>{0, 1, 1});
  file.Put("episode", {3}, std::vector<std::int32_t>{7, 7, 9});
  file.Put("success", {2}, std::vector<std::uint8_t>{0, 1});
  return file;
}

absl::StatusOr<std::vector<Record>> Read(const TensorFile& file, const std::string& task = "a") {
  NUDGE_ASSIGN_OR_RETURN(const auto episodes, ReadEpisodes(file, task, LinearPolicy().spec()));
  std::vector<Record> records;
  for (const ImportedEpisode& episode : episodes) {
    records.insert(records.end(), episode.ticks.begin(), episode.ticks.end());
    records.emplace_back(episode.end);
  }
  return records;
}

TEST(TensorFile, KeepsTensorsAndMetadata) {
  TensorFile file = TwoEpisodes();
  file.metadata["note"] = "größe";
  const TensorFile read = TensorFile::Parse(file.Serialize()).value();
  EXPECT_THAT(read.Floats("state", {kAnySize, 2})->values, ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_THAT(read.Integers("episode", {3})->values, ElementsAre(7, 7, 9));
  EXPECT_EQ(read.metadata.at("note"), "größe");
  EXPECT_EQ(read.ContentChecksum(), file.ContentChecksum());
}

TEST(TensorFile, NamesWhatIsWrongWithATensor) {
  TensorFile file;
  file.Put("x", {2, 1}, std::vector<float>{0.5f, NAN});
  EXPECT_THAT(Refusal(file.Floats("y", {})), HasSubstr("no tensor 'y'"));
  EXPECT_THAT(Refusal(file.Floats("x", {kAnySize, 3})), HasSubstr("[2, 1] but must be [any, 3]"));
  EXPECT_THAT(Refusal(file.Floats("x", {2, 1})), HasSubstr("nan in row 1"));
  EXPECT_THAT(Refusal(file.Integers("x", {2, 1})), HasSubstr("0.5 in row 0"));
}

TEST(TensorFile, RefusesEveryTruncation) {
  const std::string bytes = TwoEpisodes().Serialize();
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_FALSE(TensorFile::Parse(bytes.substr(0, size)).ok()) << size;
  }
}

TEST(TensorFile, RefusesAShapeOrOffsetThatIsNotACount) {
  TensorFile file;
  file.Put("x", {1000}, std::vector<std::uint8_t>(1000));
  const std::string bytes = file.Serialize();
  for (const char* number : {"1e30", "-1e9", "10.5", "-100", "true"}) {
    for (const std::string before : {"\"shape\":[", "\"data_offsets\":[0,"}) {
      std::string damaged = bytes;
      damaged.replace(damaged.find(before) + before.size(), 4, number);
      EXPECT_THAT(Refusal(TensorFile::Parse(damaged)), HasSubstr("whole numbers"))
          << before << number;
    }
  }
}

TEST(TensorFile, AChangedByteIsRefusedOrChangesTheChecksum) {
  const std::string bytes = TwoEpisodes().Serialize();
  const std::string checksum = TwoEpisodes().ContentChecksum();
  std::mt19937 random(1);
  for (int trial = 0; trial < 3000; ++trial) {
    std::string damaged = bytes;
    char& byte = damaged[random() % damaged.size()];
    if (byte == ' ') continue;  // the header's padding
    byte ^= static_cast<char>(1 << random() % 8);
    const auto file = TensorFile::Parse(damaged);
    EXPECT_TRUE(!file.ok() || file->ContentChecksum() != checksum) << trial;
  }
}

TEST(File, AnUnfinishedWriteKeepsTheOldFileAndLeavesNothingBehind) {
  const TempFolder folder;
  ASSERT_OK(WriteFile(folder / "file", "old"));
  {
    DraftFile draft(folder / "file");
    ASSERT_OK(draft.Append("new"));
  }
  EXPECT_EQ(ReadFile(folder / "file").value(), "old");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder / ""), {}), 1);
}

TEST(File, RefusesToReplaceAFolderOrToReadAMissingFile) {
  const TempFolder folder;
  std::filesystem::create_directories(folder / "taken");
  EXPECT_THAT(Refusal(WriteFile(folder / "taken", "x")), HasSubstr("cannot write"));
  EXPECT_THAT(Refusal(ReadFile(folder / "absent")), HasSubstr("No such file"));
}

TEST(EpisodesFile, GivesTicksAndEnds) {
  const std::vector<Record> records = Read(TwoEpisodes()).value();
  ASSERT_EQ(records.size(), 5);
  const Tick& second = std::get<Tick>(records[1]);
  EXPECT_EQ(second.index, 1);
  EXPECT_EQ(second.control, Control::kHuman);
  EXPECT_EQ(second.capture_ns, kTickNs);
  EXPECT_THAT(second.observation.state, ElementsAre(3, 4));
  EXPECT_EQ(std::get<EpisodeEnd>(records[2]).outcome, Outcome::kFailure);
  EXPECT_EQ(std::get<EpisodeEnd>(records[4]).outcome, Outcome::kSuccess);
}

TEST(EpisodesFile, IdsRepeatWithinATaskButNotAcrossTasks) {
  EXPECT_EQ(Read(TwoEpisodes()).value(), Read(TwoEpisodes()).value());
  EXPECT_NE(EpisodeOf(Read(TwoEpisodes())->front()), EpisodeOf(Read(TwoEpisodes(), "b")->front()));
}

TEST(EpisodesFile, RefusesAnotherJointOrderRateOrLayout) {
  TensorFile file = TwoEpisodes();
  file.metadata = {{"action_names", R"(["dy", "dx"])"}};
  EXPECT_THAT(Refusal(Read(file)), HasSubstr(R"(but the policy has ["dx","dy"])"));
  file.metadata = {{"control_hz", "30"}};
  EXPECT_THAT(Refusal(Read(file)), HasSubstr("30 Hz but policy 'linear' runs at 10 Hz"));
  file.metadata.clear();
  file.Put("episode", {3}, std::vector<std::int32_t>{7, 9, 7});
  EXPECT_THAT(Refusal(Read(file)), HasSubstr("episode 7 starts again in row 2"));
}

}  // namespace
}  // namespace nudge::test
