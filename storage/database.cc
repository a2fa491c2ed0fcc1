#include "storage/database.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <future>

#include "domain/file.h"
#include "storage/backup.h"
#include "storage/offline/file_header.h"
#include "storage/schema.h"

namespace nudge::storage {

absl::StatusOr<std::unique_ptr<Database>> Database::Open(const std::filesystem::path& folder) {
  NUDGE_RETURN_IF_ERROR(CreatePrivateFolder(folder));

  // SQLite would let a second server in. The kernel drops this lock however the process ends.
  std::unique_ptr<Database> database(new Database());
  database->lock_ = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (database->lock_ < 0 || flock(database->lock_, LOCK_EX | LOCK_NB) != 0) {
    const std::string cause = errno == EWOULDBLOCK
                                  ? "another nudge-server is using it; stop that one or use another"
                                  : std::generic_category().message(errno);
    return absl::FailedPreconditionError(
        absl::StrCat("cannot lock the data folder ", folder.string(), ": ", cause));
  }

  // A limit on a file's size must fail the write, as a full disk does, and not end the process.
  std::signal(SIGXFSZ, SIG_IGN);

  database->path_ = folder / kDatabaseName;
  const std::string place = database->path_.string();
  NUDGE_RETURN_IF_ERROR(At(place, PrepareIfRestored(database->path_)));
  NUDGE_ASSIGN_OR_RETURN(
      database->writer_,
      At(place, Connection::Open(database->path_, Connection::Access::kWrite, &database->health_)));
  NUDGE_RETURN_IF_ERROR(At(place, Migrate(*database->writer_)));
  database->thread_ = std::jthread(std::bind_front(&Database::WriteUntilStopped, database.get()));
  return database;
}

Database::~Database() {
  thread_ = {};
  readers_.clear();
  writer_.reset();  // last, so that it folds the write-ahead log into the database
  if (lock_ >= 0) close(lock_);
}

void Database::Write(Work work, Done done) {
  const Lock lock(mutex_);
  queue_.push_back({std::move(work), std::move(done)});
  queued_.notify_one();
}

absl::Status Database::Write(Work work) {
  const auto committed = std::make_shared<std::promise<absl::Status>>();
  Write(std::move(work), [committed](const absl::Status& status) { committed->set_value(status); });
  return committed->get_future().get();
}

absl::Status Database::Probe() {
  NUDGE_RETURN_IF_ERROR(Write(
      [](Connection& sql) { return sql.Run("INSERT INTO scratch VALUES (zeroblob(1 << 20))"); }));
  return Write([](Connection& sql) { return sql.Run("DELETE FROM scratch"); });
}

absl::StatusOr<std::unique_ptr<Connection>> Database::BeginRead() {
  std::unique_ptr<Connection> reader;
  if (const Lock lock(mutex_); !readers_.empty()) {
    reader = std::move(readers_.back());
    readers_.pop_back();
  }
  if (reader == nullptr) {
    NUDGE_ASSIGN_OR_RETURN(reader, Connection::Open(path_, Connection::Access::kRead, &health_));
  }
  NUDGE_RETURN_IF_ERROR(reader->Run("BEGIN"));
  return reader;
}

void Database::EndRead(std::unique_ptr<Connection> reader) {
  if (!reader->Run("COMMIT").ok()) return;
  const Lock lock(mutex_);
  readers_.push_back(std::move(reader));
}

void Database::WriteUntilStopped(const std::stop_token& stop) {
  while (true) {
    std::vector<Job> batch;
    {
      Lock lock(mutex_);
      if (!queued_.wait(lock, stop,
                        [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return !queue_.empty(); }))
        return;
      batch.swap(queue_);
    }
    const std::int64_t changes = writer_->total_changes();
    const absl::Status committed = Commit(batch);
    if (writer_->in_transaction()) writer_->Run("ROLLBACK").IgnoreError();
    if (!committed.ok() || writer_->total_changes() != changes) health_.NoteCommit(committed);
    for (Job& job : batch) job.done(committed.ok() ? job.status : committed);
  }
}

absl::Status Database::Commit(std::vector<Job>& batch) {
  NUDGE_RETURN_IF_ERROR(writer_->Run("BEGIN IMMEDIATE"));
  for (Job& job : batch) {
    NUDGE_RETURN_IF_ERROR(writer_->Run("SAVEPOINT job"));
    try {
      job.status = job.work(*writer_);
    } catch (const std::exception& error) {
      job.status = absl::InternalError(error.what());
    }
    // A disk error fails the whole batch, and SQLite may have rolled back already.
    if (!writer_->in_transaction() || absl::IsUnavailable(job.status)) {
      return absl::UnavailableError(job.status.message());
    }
    if (!job.status.ok()) NUDGE_RETURN_IF_ERROR(writer_->Run("ROLLBACK TO job"));
    NUDGE_RETURN_IF_ERROR(writer_->Run("RELEASE job"));
  }
  return writer_->Run("COMMIT");
}

}  // namespace nudge::storage
