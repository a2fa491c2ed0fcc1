#pragma once

#include <functional>
#include <string>
#include <vector>

#include "domain/validation.h"
#include "server/pipeline.h"
#include "storage/ingest.h"

namespace nudge {

// The way in for one source's records, be it a robot's stream or an import: check, commit, wake.
class Ingest {
 public:
  using Done = std::function<void(const absl::StatusOr<storage::Ingested>&)>;

  // The task must be served.
  Ingest(storage::Database& database, Pipeline& pipeline, const Task& task, std::string source)
      : database_(database), pipeline_(pipeline), task_(task), source_(std::move(source)) {}

  // Stores all of the records or none, and does not block. `done` runs after the commit, or at
  // once for a bad record. Call it again only after that.
  void Store(std::vector<Record> records, const Done& done);

 private:
  void RefuseEpisode(const std::string& episode, const absl::Status& why, const Done& done);

  storage::Database& database_;
  Pipeline& pipeline_;
  const Task& task_;
  const std::string source_;
  RateCheck rate_;
};

}  // namespace nudge
