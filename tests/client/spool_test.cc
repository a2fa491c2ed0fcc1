#include "client/link/spool.h"

#include <algorithm>
#include <fstream>
#include <map>

#include "client/link/spool_file.h"
#include "client/link/spool_orphans.h"
#include "domain/file.h"
#include "tests/support/fixtures.h"
#include "tests/support/property.h"

namespace nudge::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const SpoolLabel kServer = {"lab:7470", "reach", "f00d", "1-1000"};
constexpr std::size_t kRoomy = 1 << 20;
const std::size_t kTickBytes = SizeOf(Ticks("p")[0]);

// Everything that a spool or its adopter has, with each upload acknowledged.
template <typename Source, typename Done>
std::vector<Record> Drain(Source& source, Done done) {
  std::vector<Record> all;
  for (; !done(); source.Acknowledge()) {
    const std::vector<Record> oldest = source.Peek().value();
    all.insert(all.end(), oldest.begin(), oldest.end());
  }
  return all;
}

std::vector<Record> Drain(Spool& spool) {
  return Drain(spool, [&] { return spool.counts().waiting == 0; });
}

std::vector<Record> AdoptAndDrain(const std::filesystem::path& root,
                                  const SpoolLabel& server = kServer) {
  Orphans orphans;
  orphans.Adopt(root, server);
  return Drain(orphans, [&] { return orphans.empty(); });
}

void Report(Spool& spool, const std::vector<Record>& records) {
  for (const Record& record : records) spool.Append(record);
  spool.Write();
}

class SpoolTest : public testing::Test {
 protected:
  Spool Open(Spool::Limits limits = {.bytes = kRoomy}, const SpoolLabel& label = kServer) {
    limits.retry = {};
    return {root_, label, limits, [this](const std::string& line) { told_ += line; }};
  }

  TempFolder folder_;
  const std::filesystem::path root_ = folder_ / "spool";
  std::string told_;
};

TEST_F(SpoolTest, IsPrivateAndLeavesNothingOnceAllIsAcknowledged) {
  {
    Spool spool = Open({.bytes = kRoomy, .file_bytes = 200});
    const auto records = Records("Rphhhn", Outcome::kSuccess);
    Report(spool, records);
    EXPECT_EQ(std::filesystem::status(root_).permissions(), std::filesystem::perms::owner_all);
    EXPECT_THAT(AdoptAndDrain(root_), testing::IsEmpty()) << "a living robot's spool is its own";
    EXPECT_EQ(Drain(spool), records);
  }
  EXPECT_TRUE(std::filesystem::is_empty(root_));
}

TEST_F(SpoolTest, GoesOnlyToTheServerThatItWasMadeFor) {
  const auto records = Records("hh", Outcome::kSuccess);
  {
    Spool spool = Open();
    Report(spool, records);
  }
  for (const auto field :
       {&SpoolLabel::address, &SpoolLabel::task, &SpoolLabel::fingerprint, &SpoolLabel::origin}) {
    SpoolLabel stranger = kServer;
    stranger.*field += "x";
    EXPECT_THAT(AdoptAndDrain(root_, stranger), testing::IsEmpty());
  }
  EXPECT_EQ(AdoptAndDrain(root_), records);
  EXPECT_TRUE(std::filesystem::is_empty(root_));
}

TEST_F(SpoolTest, OnlyAnOldHalfMadeFolderIsClearedAway) {
  const auto make = [&](const std::string& name, const std::string& file, int minutes) {
    std::filesystem::create_directories(root_ / name);
    std::ofstream(root_ / name / file).put('x');
    std::filesystem::last_write_time(root_ / name, std::filesystem::file_time_type::clock::now() -
                                                       std::chrono::minutes(minutes));
    AdoptAndDrain(root_);
    return std::filesystem::exists(root_ / name);
  };
  EXPECT_FALSE(make(RandomEpisodeId(), "label.1.part", 2));
  EXPECT_TRUE(make(RandomEpisodeId(), "label.1.part", 0));
  EXPECT_TRUE(make(RandomEpisodeId(), SpoolFileName(0), 2));
  EXPECT_TRUE(make("notes", "label.1.part", 2));
}

TEST_F(SpoolTest, ATornOrDamagedRecordCostsNoOther) {
  const auto records = Records("hhhh", Outcome::kSuccess);
  std::string bytes;
  for (const Record& record : records) bytes += EncodeSpooled(record);
  const std::size_t whole = bytes.size() - EncodeSpooled(records.back()).size();
  for (std::size_t size = whole; size < bytes.size(); ++size) {
    EXPECT_EQ(DecodeSpooled(bytes.substr(0, size)).size(), 4);
  }
  for (std::size_t at = 0; at < EncodeSpooled(records[0]).size(); ++at) {
    std::string damaged = bytes;
    damaged[at] ^= 0x40;
    EXPECT_EQ(DecodeSpooled(damaged), std::vector(records.begin() + 1, records.end()));
  }
}

TEST_F(SpoolTest, CorrectionsDisplaceOtherTicksBeforeAnyIsDropped) {
  Spool spool = Open({.bytes = 10 * kTickBytes});
  Report(spool, Records("pppppppphhhhhhhhhh", Outcome::kSuccess));
  EXPECT_EQ(spool.counts().lost_ticks, 8);
  EXPECT_THAT(told_, testing::Not(HasSubstr("full of corrections")));
  Report(spool, Records("h", Outcome::kSuccess));
  EXPECT_THAT(told_, HasSubstr("full of corrections"));
  const std::vector<Record> kept = Drain(spool);
  ASSERT_EQ(kept.size(), 12);
  EXPECT_EQ(std::get<Tick>(kept[0]).dropped_before, 8);
  EXPECT_EQ(std::get<EpisodeEnd>(kept[11]).dropped_before, 1);
}

TEST_F(SpoolTest, WithoutADiskItKeepsABoundedBacklogAndWritesItWhenItCan) {
  ASSERT_OK(WriteFile(root_, "in the way"));
  {
    Spool spool = Open({.bytes = kRoomy, .memory_bytes = 4000});
    spool.Write();
    Report(spool, Records(std::string(500, 'p') + "hh", Outcome::kSuccess));
    EXPECT_THAT(told_, HasSubstr("in memory only"));
    EXPECT_THAT(spool.counts().unwritten, testing::AllOf(testing::Gt(10), testing::Lt(40)));
    std::filesystem::remove(root_);
    spool.Write();
    EXPECT_EQ(spool.counts().unwritten, 0);
    EXPECT_EQ(spool.counts().problem, "");
  }
  const std::vector<Record> kept = AdoptAndDrain(root_);
  EXPECT_EQ(std::get<Tick>(kept.end()[-3]).index, 500);
}

TEST_F(SpoolTest, CarriesOnAfterItsFolderIsDeleted) {
  Spool spool = Open();
  const auto records = Records("hhh", Outcome::kSuccess);
  Report(spool, {records[0]});
  std::filesystem::remove_all(root_);
  Report(spool, {records[1]});
  Report(spool, {records[2]});
  EXPECT_THAT(Drain(spool), ElementsAre(records[1], records[2]));
  EXPECT_THAT(told_, HasSubstr("1 ticks were damaged or deleted"));
}

// A robot and a server that keeps the first copy of each record, with every way to lose a message.
class Resending {
 public:
  enum Move { kPolicy, kHuman, kEnd, kSend, kAck, kLoseUpload, kCut, kCrash, kMoves };

  explicit Resending(Spool::Limits limits) : limits_(limits) { Restart(); }

  void Play(int move) {
    if (move == kPolicy || move == kHuman) {
      Tick tick = Ticks(move == kHuman ? "h" : "p", episode_)[0];
      tick.index = length_++;
      made[{episode_, tick.index}] = tick;
      Report(*spool_, {tick});
    } else if (move == kEnd && length_ > 0) {
      ended[episode_] = Outcome::kSuccess;
      Report(*spool_, {EpisodeEnd{episode_, std::exchange(length_, 0), Outcome::kSuccess}});
      episode_ = RandomEpisodeId();
    } else if (move == kSend && !in_flight_) {
      Receive(spool_->Peek().value());
      in_flight_ = true;
    } else if (move == kAck && std::exchange(in_flight_, false)) {
      spool_->Acknowledge();
    } else if (move == kCut || move == kLoseUpload) {
      if (move == kLoseUpload && !in_flight_) spool_->Peek().IgnoreError();
      spool_->Requeue();
      in_flight_ = false;
    } else if (move == kCrash) {
      if (length_ > 0) ended[episode_] = Outcome::kAborted;
      Restart();
    }
  }

  void Finish() {
    Play(kCrash);
    Receive(AdoptAndDrain(folder_ / "spool"));
  }

  std::map<std::pair<std::string, std::int64_t>, Tick> made, stored;
  std::map<std::string, Outcome> ended, outcomes;
  std::int64_t reported_lost = 0;
  bool every_gap_stated = true;

 private:
  // The process dies in the middle of a write.
  void Restart() {
    if (spool_) {
      reported_lost += spool_->counts().lost_ticks;
      std::ofstream(spool_->path() / SpoolFileName(999)) << EncodeSpooled(Tick()).substr(0, 18);
    }
    spool_.reset();
    spool_.emplace(folder_ / "spool", kServer, limits_, [](const std::string&) {});
    episode_ = RandomEpisodeId();
    length_ = 0;
    in_flight_ = false;
  }

  void Receive(const std::vector<Record>& records) {
    for (const Record& record : records) {
      if (const Tick* tick = std::get_if<Tick>(&record)) {
        const std::int64_t previous = tick->index - tick->dropped_before - 1;
        every_gap_stated &= previous < 0 || stored.contains({tick->episode, previous});
        stored.try_emplace({tick->episode, tick->index}, *tick);
      } else {
        outcomes.try_emplace(EpisodeOf(record), std::get<EpisodeEnd>(record).outcome);
      }
    }
  }

  const Spool::Limits limits_;
  TempFolder folder_;
  std::optional<Spool> spool_;
  std::string episode_;
  std::int64_t length_ = 0;
  bool in_flight_ = false;
};

std::vector<int> Moves() {
  const auto move = rc::gen::weightedOneOf<int>(
      {{1, rc::gen::inRange<int>(0, Resending::kEnd)},
       {1, rc::gen::resize(rc::kNominalSize, rc::gen::inRange<int>(0, Resending::kMoves))}});
  return *rc::gen::container<std::vector<int>>(move);
}

TEST(ResendingProperty, EveryTickArrivesAndEveryEpisodeEndsWhateverIsCutOrCrashes) {
  CheckProperty([] {
    Resending world({.bytes = kRoomy, .file_bytes = *rc::gen::inRange<std::size_t>(1, 800)});
    for (const int move : Moves()) world.Play(move);
    world.Finish();
    RC_ASSERT(world.stored == world.made);
    RC_ASSERT(world.outcomes == world.ended);
  });
}

TEST(ResendingProperty, AFullSpoolReportsAndStatesEveryTickThatItDrops) {
  CheckProperty([] {
    Resending world({.bytes = *rc::gen::inRange<std::size_t>(2, 10) * kTickBytes,
                     .file_bytes = *rc::gen::inRange<std::size_t>(1, 800)});
    for (const int move : Moves()) world.Play(move);
    world.Finish();
    // A tick may be displaced after an upload of it whose acknowledgement was lost.
    RC_ASSERT(std::ssize(world.made) - std::ssize(world.stored) <= world.reported_lost);
    RC_ASSERT(world.every_gap_stated);
  });
}

}  // namespace
}  // namespace nudge::test
