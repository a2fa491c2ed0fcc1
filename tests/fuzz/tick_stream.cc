// A robot's records, through conversion, validation, a real database and the cutting of windows.
// An input is one Upload, whose sequence number says how many records are sent at a time.
//
// What is stored must read back as it was first sent, and sending it again must add nothing.
#include <algorithm>
#include <map>

#include "domain/validation.h"
#include "proto/convert.h"
#include "server/pipeline/resampling.h"
#include "server/pipeline/windows.h"
#include "storage/database.h"
#include "storage/episodes.h"
#include "storage/images.h"
#include "storage/ingest.h"
#include "tests/fuzz/message_mutator.h"
#include "tests/fuzz/target.h"
#include "tests/support/fixtures.h"

namespace nudge::fuzz {
namespace {

using storage::Connection;

// The shapes of test::Ticks, and a camera.
const PolicySpec kPolicy = {.state_names = {"x", "y"},
                            .action_names = {"dx", "dy"},
                            .cameras = {"top"},
                            .control_hz = 10,
                            .horizon = 4,
                            .execute = 2,
                            .noise_width = 2,
                            .feature_size = 2};

std::vector<std::string> TicksSeeds() {
  std::vector<std::string> seeds;
  for (const std::string script : {"Rh", "RphhhhhnRp", "pp_ph"}) {
    std::vector<Record> records =
        test::Records(script, Outcome::kSuccess, std::string(kEpisodeIdLength, 'a'));
    records.insert(records.begin() + 1, test::Ticks("h", std::string(kEpisodeIdLength, 'b'))[0]);
    for (Record& record : records) {
      Tick* tick = std::get_if<Tick>(&record);
      if (tick && tick->control == Control::kHuman)
        tick->observation.images = {{"top", "\xff\xd8"}};
    }
    v1::Upload upload;
    upload.set_sequence(seeds.size());
    AppendProtos(records, upload.mutable_records());
    seeds.push_back(upload.SerializeAsString());
  }
  return seeds;
}

// One task of a database, beside a plain account of what it should hold.
class Stream {
 public:
  explicit Stream(Connection& sql)
      : sql_(sql), task_(storage::AddTask(sql, {.name = "t"}).value()) {
    Require(storage::SetShapes(sql, task_,
                               {kPolicy.state_size(), kPolicy.action_size(), kPolicy.feature_size,
                                kPolicy.noise_size(), kPolicy.horizon})
                .ok());
  }

  absl::Status Upload(std::span<const Record> records) {
    for (const Record& record : records) {
      NUDGE_RETURN_IF_ERROR(CheckRecord(record, kPolicy));
    }
    NUDGE_ASSIGN_OR_RETURN(const storage::Ingested stored, Store(records));
    std::int64_t fresh = 0;
    for (const Record& record : records) {
      if (const Tick* tick = std::get_if<Tick>(&record)) {
        fresh += sent_[tick->episode].emplace(tick->index, *tick).second;
      }
    }
    Require(stored.new_ticks == fresh);
    Require(std::ranges::all_of(stored.gaps, [](const Gap& gap) { return gap.count > 0; }));
    const auto again = Store(records);
    Require(again.ok() && again->new_ticks == 0 && again->gaps.empty());
    return absl::OkStatus();
  }

  void CheckWhatIsStored() {
    for (const auto& [uid, sent] : sent_) {
      const auto episode = sql_.Integer("SELECT id FROM episodes WHERE uid = ?", {uid}).value();
      std::vector<Tick> ticks = storage::ReadTicks(sql_, episode, 0, kMaxEpisodeTicks).value();
      Require(ticks.size() == sent.size());
      for (Tick& tick : ticks) {
        tick.episode = uid;
        tick.observation.images = storage::ReadImages(sql_, episode, tick.index).value();
        Require(tick == sent.at(tick.index));
      }
      Require(storage::ReadEnd(sql_, episode).value().length > ticks.back().index);
      for (const bool complete : {false, true}) CheckWindows(ticks, complete);
    }
  }

 private:
  // Any failure but a refusal would be taken for an outage, and the robot would retry for ever.
  absl::StatusOr<storage::Ingested> Store(std::span<const Record> records) {
    Require(sql_.Run("SAVEPOINT upload").ok());
    auto stored = storage::Ingest(sql_, task_, "arm", records);
    Require(stored.ok() ||
            (absl::IsInvalidArgument(stored.status()) && sql_.Run("ROLLBACK TO upload").ok()));
    Require(sql_.Run("RELEASE upload").ok());
    return stored;
  }

  static void CheckWindows(const std::vector<Tick>& ticks, bool complete) {
    const Cut cut = CutWindows(ticks, complete, kPolicy);
    Require(std::ssize(ticks) - cut.consumed <= (complete ? 0 : kPolicy.horizon));
    // Once more by the ticks' own times, which may be anything.
    std::vector<float> lengths = TickLengths(ticks, complete, kPolicy.control_hz);
    std::ranges::replace(lengths, kWrongRate, 1);
    const std::span decided(ticks.data(), lengths.size());
    for (const auto& [first, count, rows] :
         CutWindows(decided, complete, kPolicy, lengths).windows) {
      Require(rows >= 1 && rows <= kPolicy.horizon);
      Require(ticks.at(first + count - 1).index == ticks[first].index + count - 1);
      const std::vector<float> actions =
          Resample(decided.subspan(first, count), std::span(lengths).subspan(first, count),
                   ticks[first].action, rows, {});
      Require(std::ranges::all_of(actions, [](float value) { return std::isfinite(value); }));
    }
  }

  Connection& sql_;
  const storage::TaskId task_;
  std::map<std::string, std::map<std::int64_t, Tick>> sent_;
};

absl::Status RunTicks(std::string_view input) {
  static const test::TempFolder folder;
  static const auto database = storage::Database::Open(folder / "data").value();
  v1::Upload upload;
  if (!upload.ParseFromString(input)) return Invalid("not an upload");
  const std::vector<Record> records = FromProto(upload.records());
  const std::size_t each = 1 + upload.sequence() % 8;
  absl::Status refusal;
  const absl::Status undone = database->Write([&](Connection& sql) {
    Stream stream(sql);
    for (std::size_t first = 0; first < records.size(); first += each) {
      refusal.Update(
          stream.Upload(std::span(records).subspan(first, std::min(each, records.size() - first))));
    }
    stream.CheckWhatIsStored();
    return absl::CancelledError("so that the next input finds the database empty");
  });
  Require(absl::IsCancelled(undone));
  return refusal;
}

std::string Mutate(std::string_view input, unsigned seed, MutateBytes mutate_bytes) {
  v1::Upload upload;
  if (!upload.ParseFromString(input)) upload.Clear();
  std::minstd_rand random(seed);
  MutateMessage(upload, random, mutate_bytes);
  return upload.SerializeAsString();
}

}  // namespace

const Target kTickStream = {"ticks", TicksSeeds, RunTicks, Mutate};

}  // namespace nudge::fuzz
