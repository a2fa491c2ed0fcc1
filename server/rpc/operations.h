#pragma once

#include <fstream>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "domain/reports.h"
#include "server/pipeline/pipeline.h"
#include "server/versions/choice.h"
#include "storage/episodes.h"
#include "storage/ingest.h"

namespace nudge {

// All that an operator can do, in domain types; operator.proto says what each call promises.
// Any thread may call them, and they block.
class Operations {
 public:
  Operations(storage::Database& database, const Catalog& catalog, TaskRegistry& registry,
             Pipeline& pipeline)
      : database_(database), catalog_(catalog), registry_(registry), pipeline_(pipeline) {}

  absl::StatusOr<SessionStatus> StartSession(const SessionRequest& request);
  absl::StatusOr<SessionStatus> StopSession(const std::string& name);
  absl::StatusOr<SessionStatus> GetSession(const std::string& name);
  absl::StatusOr<std::vector<SessionStatus>> ListSessions();
  absl::StatusOr<SessionStatus> WaitSession(const std::string& name,
                                            const std::function<bool()>& cancelled);
  absl::StatusOr<SessionStatus> Evaluate(const EvaluationRequest& request);

  absl::StatusOr<PolicySpec> GetPolicy(const std::string& name);
  absl::StatusOr<storage::Ingested> Import(const std::string& name, std::span<const Record> records,
                                           bool relabel);
  absl::StatusOr<std::vector<Record>> Export(const std::string& name, const std::string& episode,
                                             std::int64_t first_tick, bool images);

  absl::StatusOr<std::vector<EpisodeSummary>> ListEpisodes(const std::string& name);
  absl::StatusOr<EpisodeSummary> LabelEpisode(const std::string& name, const std::string& episode,
                                              const storage::Label& label);

  absl::StatusOr<std::vector<VersionSummary>> ListVersions(const std::string& name);
  absl::StatusOr<PulledActor> PullActor(const std::string& name, const PullRequest& request);
  absl::StatusOr<SessionStatus> PinVersion(const std::string& name,
                                           std::optional<std::int64_t> version);

  absl::StatusOr<SessionStatus> DeleteTask(const std::string& name,
                                           const std::function<bool()>& cancelled);
  // The file to send, open at its start.
  absl::StatusOr<std::ifstream> Backup(const std::function<bool()>& cancelled);

 private:
  absl::StatusOr<SessionStatus> StartNewTask(const SessionRequest& request);

  // Commits the change, tells the robots and the pipeline, and gives the status after it.
  absl::StatusOr<SessionStatus> Change(const Task& task, const storage::Database::Work& work);

  storage::Database& database_;
  const Catalog& catalog_;
  TaskRegistry& registry_;
  Pipeline& pipeline_;
  std::mutex start_mutex_;  // so that two callers cannot both make one task
  std::mutex backup_mutex_;
};

}  // namespace nudge
