#include "server/rpc/ingest.h"

#include <algorithm>
#include <ranges>

#include "storage/episodes.h"

namespace nudge {
namespace {

// A task is made with its first session, whose start every backup of the task therefore holds.
absl::StatusOr<std::string> OriginOf(storage::Connection& sql, storage::TaskId task) {
  NUDGE_ASSIGN_OR_RETURN(const std::int64_t started,
                         sql.Integer("SELECT coalesce((SELECT started FROM sessions WHERE task = ?"
                                     " ORDER BY id LIMIT 1), 0)",
                                     {task}));
  return absl::StrCat(task, "-", started);
}

// A backup holds all that was acknowledged before some moment, so the search stops at the newest
// receipt that is met. Without a restore that is the first one.
absl::StatusOr<std::vector<Gap>> Lacks(storage::Connection& sql, storage::TaskId task,
                                       const std::vector<Ingest::Receipt>& receipts) {
  std::vector<Gap> lacks;
  for (const Ingest::Receipt& receipt : std::views::reverse(receipts)) {
    Ingest::Receipt stored;
    NUDGE_RETURN_IF_ERROR(
        sql.ForEach("SELECT length, outcome FROM episodes WHERE uid = ? AND task = ?",
                    {receipt.episode, task}, [&](storage::Row& row) {
                      stored.length = row.Integer();
                      stored.ended = row.Integer() != 0;
                    }));
    if (stored.length >= receipt.length && (stored.ended || !receipt.ended)) break;
    lacks.push_back(
        {receipt.episode, stored.length, std::max(receipt.length, stored.length) - stored.length});
  }
  return lacks;
}

}  // namespace

void Ingest::Store(std::vector<Record> records, const Done& done, bool relabel) {
  const PolicySpec& policy = (*task_.served)->spec();
  for (const Record& record : records) {
    if (const absl::Status status = CheckRecord(record, policy); !status.ok()) return done(status);
  }
  const auto result = std::make_shared<storage::Ingested>();
  database_.Write(
      [this, result, relabel,
       records = std::move(records)](storage::Connection& sql) -> absl::Status {
        NUDGE_ASSIGN_OR_RETURN(*result, storage::Ingest(sql, task_.id, source_, records, relabel));
        return absl::OkStatus();
      },
      [this, result, done](const absl::Status& status) {
        if (!status.ok()) return done(status);
        if (result->eventful) pipeline_.Wake(task_);
        done(*result);
      });
}

void Ingest::Salvage(std::vector<Record> records,
                     const std::function<void(const absl::StatusOr<Salvaged>&)>& done) {
  const PolicySpec& policy = (*task_.served)->spec();
  const auto result = std::make_shared<Salvaged>();
  std::vector<Record> good;
  std::vector<std::size_t> positions;
  good.reserve(records.size());
  for (std::size_t i = 0; i < records.size(); ++i) {
    if (const absl::Status status = CheckRecord(records[i], policy); status.ok()) {
      good.push_back(std::move(records[i]));
      positions.push_back(i);
    } else {
      result->refusals.push_back({i, status});
    }
  }
  database_.Write(
      [this, result, good = std::move(good), positions = std::move(positions)](
          storage::Connection& sql) { return StoreGood(sql, good, positions, *result); },
      [this, result, done](const absl::Status& status) {
        if (!status.ok()) return done(status);
        if (result->stored.eventful) pipeline_.Wake(task_);
        done(*result);
      });
}

// Some records are bad only beside what is stored. Halving finds them.
absl::Status Ingest::StoreGood(storage::Connection& sql, std::span<const Record> records,
                               std::span<const std::size_t> positions, Salvaged& result) const {
  if (records.empty()) return absl::OkStatus();
  NUDGE_RETURN_IF_ERROR(sql.Run("SAVEPOINT part"));
  const auto stored = storage::Ingest(sql, task_.id, source_, records);
  if (stored.ok()) {
    result.stored.new_ticks += stored->new_ticks;
    result.stored.eventful |= stored->eventful;
    result.stored.last_episode = stored->last_episode;
    result.stored.last_episode_number = stored->last_episode_number;
    result.stored.gaps.insert(result.stored.gaps.end(), stored->gaps.begin(), stored->gaps.end());
    return sql.Run("RELEASE part");
  }
  if (!absl::IsInvalidArgument(stored.status())) return stored.status();
  NUDGE_RETURN_IF_ERROR(sql.Run("ROLLBACK TO part"));
  NUDGE_RETURN_IF_ERROR(sql.Run("RELEASE part"));
  if (records.size() == 1) {
    result.refusals.push_back({positions.front(), stored.status()});
    return absl::OkStatus();
  }
  const std::size_t half = records.size() / 2;
  NUDGE_RETURN_IF_ERROR(StoreGood(sql, records.first(half), positions.first(half), result));
  return StoreGood(sql, records.subspan(half), positions.subspan(half), result);
}

// On the writer's thread, since a read would block the caller.
void Ingest::Inquire(std::vector<Receipt> receipts,
                     const std::function<void(const absl::StatusOr<Standing>&)>& done) {
  const auto result = std::make_shared<Standing>();
  database_.Write(
      [this, result, receipts = std::move(receipts)](storage::Connection& sql) -> absl::Status {
        NUDGE_ASSIGN_OR_RETURN(result->origin, OriginOf(sql, task_.id));
        NUDGE_ASSIGN_OR_RETURN(result->lacks, Lacks(sql, task_.id, receipts));
        return absl::OkStatus();
      },
      [result, done](const absl::Status& status) { status.ok() ? done(*result) : done(status); });
}

}  // namespace nudge
