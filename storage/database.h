#pragma once

#include <condition_variable>
#include <filesystem>
#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "domain/mutex.h"
#include "storage/connection.h"

namespace nudge::storage {

// A data folder, held by one process. One thread writes: it puts whatever is waiting into one
// transaction, so many writers share the cost of a sync. Readers never wait for it.
class Database {
 public:
  using Work = std::function<absl::Status(Connection&)>;
  using Done = std::function<void(const absl::Status&)>;

  // Creates the folder, private to its owner, and the schema if need be.
  static absl::StatusOr<std::unique_ptr<Database>> Open(const std::filesystem::path& folder);

  // Finishes the writes that are queued.
  ~Database();

  // Does not block. `done` runs on the writer's thread, after the synced commit if all went well.
  // Work that fails is undone whole and does not affect the rest of its batch.
  void Write(Work work, Done done);

  // Blocks until the commit.
  absl::Status Write(Work work);

  // Runs `read` on the caller's thread, against one snapshot, and returns its Status or StatusOr.
  template <typename Function>
  std::invoke_result_t<Function, Connection&> Read(Function read) {
    NUDGE_ASSIGN_OR_RETURN(std::unique_ptr<Connection> reader, BeginRead());
    auto result = read(*reader);
    EndRead(std::move(reader));
    return result;
  }

  const std::filesystem::path& path() const { return path_; }
  Health& health() { return health_; }

  // Tries a write of about an upload's size. This clears an old write failure from health() even if
  // nothing else is being written.
  absl::Status Probe();

 private:
  struct Job {
    Work work;
    Done done;
    absl::Status status;
  };

  Database() = default;

  absl::StatusOr<std::unique_ptr<Connection>> BeginRead();
  void EndRead(std::unique_ptr<Connection> reader);
  void WriteUntilStopped(const std::stop_token& stop);
  absl::Status Commit(std::vector<Job>& batch);

  std::filesystem::path path_;
  int lock_ = -1;
  Health health_;
  std::unique_ptr<Connection> writer_;  // used by thread_ alone

  Mutex mutex_;
  std::condition_variable_any queued_;
  std::vector<Job> queue_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::unique_ptr<Connection>> readers_ ABSL_GUARDED_BY(mutex_);  // the idle ones

  std::jthread thread_;
};

}  // namespace nudge::storage
