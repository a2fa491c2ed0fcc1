#include "server/rpc/ingest.h"

#include <spdlog/spdlog.h>

#include "domain/validation.h"
#include "proto/convert.h"
#include "storage/ingest.h"

namespace nudge {

void StoreUpload(storage::Database& database, Pipeline& pipeline, const Task& task,
                 const std::string& robot, const v1::Upload& upload, OnAck done) {
  struct Work {
    std::vector<Record> good;
    std::vector<std::size_t> positions;
    std::vector<storage::Refusal> refusals;
    storage::Ingested stored;
  };
  const auto work = std::make_shared<Work>();
  work->good.reserve(upload.records_size());
  for (std::size_t i = 0; std::cmp_less(i, upload.records_size()); ++i) {
    Record record = FromProto(upload.records(static_cast<int>(i)));
    if (const absl::Status status = CheckRecord(record, (*task.served)->spec()); status.ok()) {
      work->good.push_back(std::move(record));
      work->positions.push_back(i);
    } else {
      work->refusals.push_back({i, status});
    }
  }
  database.Write(
      [work, &task, robot](storage::Connection& sql) -> absl::Status {
        NUDGE_ASSIGN_OR_RETURN(work->stored, storage::IngestEach(sql, task.id, robot, work->good,
                                                                 work->positions, work->refusals));
        return absl::OkStatus();
      },
      [work, &pipeline, &task, robot, done = std::move(done)](const absl::Status& status) {
        if (!status.ok()) return done(status);
        if (work->stored.eventful) pipeline.Wake(task);
        v1::Ack ack;
        ack.set_episode(work->stored.last_episode);
        ack.set_episode_number(work->stored.last_episode_number);
        AppendProtos(work->stored.gaps, ack.mutable_gaps());
        for (const auto& [record, why] : work->refusals) {
          v1::Ack::Refusal* refusal = ack.add_refusals();
          refusal->set_record(record);
          refusal->set_reason(std::string(why.message()));
        }
        if (!ack.refusals().empty()) {
          spdlog::warn("refused {} records of robot '{}': {}", ack.refusals_size(), robot,
                       ack.refusals(0).reason());
        }
        done(std::move(ack));
      });
}

// On the writer's thread, since a read would block the caller.
void AnswerInquiry(storage::Database& database, const Task& task, const v1::Inquiry& inquiry,
                   OnAck done) {
  std::vector<storage::Receipt> receipts;
  receipts.reserve(inquiry.receipts_size());
  for (const v1::Receipt& receipt : inquiry.receipts()) {
    receipts.push_back({receipt.episode(), receipt.length(), receipt.ended()});
  }
  const auto ack = std::make_shared<v1::Ack>();
  database.Write(
      [ack, &task, receipts = std::move(receipts)](storage::Connection& sql) -> absl::Status {
        v1::Standing& standing = *ack->mutable_standing();
        NUDGE_ASSIGN_OR_RETURN(*standing.mutable_origin(), storage::OriginOf(sql, task.id));
        NUDGE_ASSIGN_OR_RETURN(const auto missing, storage::FindMissing(sql, task.id, receipts));
        AppendProtos(missing, standing.mutable_lacks());
        return absl::OkStatus();
      },
      [ack, done = std::move(done)](const absl::Status& status) {
        status.ok() ? done(std::move(*ack)) : done(status);
      });
}

}  // namespace nudge
