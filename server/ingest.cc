#include "server/ingest.h"

#include "storage/episodes.h"

namespace nudge {

void Ingest::Store(std::vector<Record> records, const Done& done) {
  const PolicySpec& policy = (*task_.served)->spec();
  for (const Record& record : records) {
    if (const absl::Status status = CheckRecord(record, policy); !status.ok()) return done(status);
    const Tick* tick = std::get_if<Tick>(&record);
    if (const absl::Status status = tick ? rate_.Add(*tick, policy) : absl::OkStatus();
        !status.ok()) {
      return RefuseEpisode(tick->episode, status, done);
    }
  }
  const auto result = std::make_shared<storage::Ingested>();
  database_.Write(
      [this, result, records = std::move(records)](storage::Connection& sql) -> absl::Status {
        NUDGE_ASSIGN_OR_RETURN(*result, storage::Ingest(sql, task_.id, source_, records));
        return absl::OkStatus();
      },
      [this, result, done](const absl::Status& status) {
        if (!status.ok()) return done(status);
        if (result->eventful) pipeline_.Wake(task_);
        done(*result);
      });
}

// A rate shows only after several ticks. Those that are already stored must teach nothing.
void Ingest::RefuseEpisode(const std::string& episode, const absl::Status& why, const Done& done) {
  database_.Write(
      [this, episode](storage::Connection& sql) {
        return storage::AddLabel(sql, task_.id, episode, {.discarded = true});
      },
      [this, why, done](const absl::Status& status) {
        pipeline_.Wake(task_);
        done(status.ok() ? why : status);
      });
}

}  // namespace nudge
