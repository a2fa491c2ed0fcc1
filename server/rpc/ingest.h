#pragma once

#include <functional>
#include <string>
#include <vector>

#include "domain/validation.h"
#include "server/pipeline/pipeline.h"
#include "storage/ingest.h"

namespace nudge {

// The way in for one source's records, be it a robot's stream or an import: check, commit, wake.
class Ingest {
 public:
  using Done = std::function<void(const absl::StatusOr<storage::Ingested>&)>;

  // A record that was left out, by its position.
  struct Refusal {
    std::size_t record = 0;
    absl::Status why;
  };

  struct Salvaged {
    storage::Ingested stored;
    std::vector<Refusal> refusals;
  };

  // How much of an episode its source was told is stored.
  struct Receipt {
    std::string episode;
    std::int64_t length = 0;
    bool ended = false;
  };

  // As in proto/nudge/v1/robot.proto.
  struct Standing {
    std::string origin;
    std::vector<Gap> lacks;
  };

  // The task must be served.
  Ingest(storage::Database& database, Pipeline& pipeline, const Task& task, std::string source)
      : database_(database), pipeline_(pipeline), task_(task), source_(std::move(source)) {}

  // Stores all of the records or none, and does not block. `done` runs after the commit, or at
  // once for a bad record. Call it again only after that. storage::Ingest explains `relabel`.
  void Store(std::vector<Record> records, const Done& done, bool relabel = false);

  // Like Store, but a bad record costs no other. It fails only if the database does.
  void Salvage(std::vector<Record> records,
               const std::function<void(const absl::StatusOr<Salvaged>&)>& done);

  // Does not block either. `receipts` are oldest first.
  void Inquire(std::vector<Receipt> receipts,
               const std::function<void(const absl::StatusOr<Standing>&)>& done);

 private:
  absl::Status StoreGood(storage::Connection& sql, std::span<const Record> records,
                         std::span<const std::size_t> positions, Salvaged& result) const;

  storage::Database& database_;
  Pipeline& pipeline_;
  const Task& task_;
  const std::string source_;
};

}  // namespace nudge
