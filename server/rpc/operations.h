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
#include "storage/export.h"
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
  absl::StatusOr<storage::Ingested> Import(const std::string& name, std::vector<Record> records,
                                           bool relabel);
  absl::StatusOr<storage::Page> Export(const std::string& name,
                                       const storage::PageRequest& request);

  absl::StatusOr<std::vector<EpisodeSummary>> ListEpisodes(const std::string& name);
  absl::StatusOr<EpisodeDetail> GetEpisode(const std::string& name, const std::string& episode);
  absl::StatusOr<std::string> GetPicture(const std::string& name, const std::string& episode,
                                         std::int64_t tick, const std::string& camera);
  absl::StatusOr<Comparison> Compare(const ComparisonRequest& request);
  absl::StatusOr<EpisodeSummary> LabelEpisode(const std::string& name, const std::string& episode,
                                              const storage::Label& label);

  absl::StatusOr<std::vector<VersionSummary>> ListVersions(const std::string& name);
  absl::StatusOr<std::vector<Fit>> GetHistory(const std::string& name,
                                              std::int64_t most = INT64_MAX);
  absl::StatusOr<PulledActor> PullActor(const std::string& name, const PullRequest& request);
  absl::StatusOr<SessionStatus> PinVersion(const std::string& name,
                                           std::optional<std::int64_t> version);

  absl::StatusOr<SessionStatus> ForkTask(const ForkRequest& request,
                                         const std::function<bool()>& cancelled);
  absl::StatusOr<SessionStatus> DeleteTask(const std::string& name,
                                           const std::function<bool()>& cancelled);
  // The file to send, open at its start.
  absl::StatusOr<std::ifstream> Backup(const std::function<bool()>& cancelled);

 private:
  // A task that is not stored yet, once its request has been checked.
  absl::StatusOr<Task> NewTask(const SessionRequest& request);
  absl::StatusOr<SessionStatus> StartNewTask(const SessionRequest& request);

  // Reads from one snapshot of the named task.
  template <typename Read>
  std::invoke_result_t<Read, storage::Connection&, const Task&> ReadTask(const std::string& name,
                                                                         Read read) {
    NUDGE_ASSIGN_OR_RETURN(const Task* task, registry_.Find(name));
    return database_.Read([&](storage::Connection& sql) { return read(sql, *task); });
  }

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
