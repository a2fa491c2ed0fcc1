#include "storage/connection.h"

#include <SQLiteCpp/Backup.h>
#include <SQLiteCpp/SQLiteCpp.h>
#include <sqlite3.h>

#include <cerrno>
#include <cstring>
#include <system_error>

#include "absl/cleanup/cleanup.h"

namespace nudge::storage {
namespace {

constexpr int kBusyTimeoutMs = 5000;
constexpr int kPagesPerCopyStep = 1024;

struct Binder {
  SQLite::Statement& statement;
  int index;

  void operator()(std::monostate) const { statement.bind(index); }
  void operator()(auto number) const { statement.bind(index, number); }
  void operator()(const std::string* text) const { statement.bindNoCopy(index, *text); }
  void operator()(Blob blob) const {
    // A null pointer would be stored as NULL, and not as an empty blob.
    const void* data = blob.bytes.empty() ? "" : blob.bytes.data();
    statement.bindNoCopy(index, data, static_cast<int>(blob.bytes.size()));
  }
};

// Errors that may be temporary become kUnavailable, which tells a robot to send again.
absl::Status Attempt(const auto& work) try {
  errno = 0;
  work();
  return absl::OkStatus();
} catch (const SQLite::Exception& error) {
  const int cause = errno;  // sqlite3_system_errno is not set by a commit that fails
  std::string message = absl::StrCat("database: ", error.what());
  if (error.getErrorCode() == SQLITE_IOERR && cause != 0) {
    absl::StrAppend(&message, " (", std::generic_category().message(cause), ")");
  }
  switch (error.getErrorCode()) {
    case SQLITE_BUSY:
    case SQLITE_CANTOPEN:
    case SQLITE_FULL:
    case SQLITE_IOERR:
    case SQLITE_NOMEM:
    case SQLITE_READONLY:
      return absl::UnavailableError(message);
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
      return absl::DataLossError(message);
    default:
      return absl::InternalError(message);
  }
}

}  // namespace

std::int64_t Row::Integer() { return statement_.getColumn(column_++).getInt64(); }

std::optional<std::int64_t> Row::MaybeInteger() {
  const SQLite::Column column = statement_.getColumn(column_++);
  return column.isNull() ? std::nullopt : std::optional(column.getInt64());
}

float Row::Real() { return static_cast<float>(statement_.getColumn(column_++).getDouble()); }

std::string Row::Bytes() { return statement_.getColumn(column_++).getString(); }

std::vector<float> Row::Floats() {
  const SQLite::Column column = statement_.getColumn(column_++);
  std::vector<float> values(column.getBytes() / sizeof(float));
  if (!values.empty()) std::memcpy(values.data(), column.getBlob(), values.size() * sizeof(float));
  return values;
}

absl::StatusOr<std::unique_ptr<Connection>> Connection::Open(const std::filesystem::path& path,
                                                             Access access, Health* health) {
  const int mode =
      access == Access::kRead ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
  std::unique_ptr<Connection> connection(new Connection());
  connection->health_ = health;
  NUDGE_RETURN_IF_ERROR(Attempt([&] {
    // An absolute path cannot be taken for a URI.
    connection->database_ = std::make_unique<SQLite::Database>(
        std::filesystem::absolute(path).c_str(), mode | SQLITE_OPEN_NOMUTEX, kBusyTimeoutMs);
  }));
  return connection;
}

Connection::~Connection() = default;

absl::Status Connection::RunScript(const std::string& sql) {
  return Attempt([&] { database_->exec(sql); });
}

absl::Status Connection::ForEach(const char* sql, Values values,
                                 const std::function<void(Row&)>& visit) {
  return Attempt([&] {
    std::unique_ptr<SQLite::Statement>& statement = prepared_[sql];
    if (!statement) statement = std::make_unique<SQLite::Statement>(*database_, sql);
    const absl::Cleanup reset = [&] { statement->tryReset(); };
    int index = 0;
    for (const Value& value : values) std::visit(Binder{*statement, ++index}, value.held);
    while (statement->executeStep()) {
      if (Row row(*statement); visit) visit(row);
    }
  });
}

int Connection::changes() const { return database_->getChanges(); }

std::int64_t Connection::total_changes() const { return database_->getTotalChanges(); }

absl::Status Connection::CopyTo(Connection& copy, const std::function<bool()>& cancelled) {
  int result = SQLITE_OK;
  NUDGE_RETURN_IF_ERROR(Attempt([&] {
    SQLite::Backup backup(*copy.database_, *database_);
    while (result == SQLITE_OK && !cancelled()) result = backup.executeStep(kPagesPerCopyStep);
  }));
  return result == SQLITE_DONE ? absl::OkStatus() : absl::CancelledError("the copy was cancelled");
}

bool Connection::in_transaction() const {
  return sqlite3_get_autocommit(database_->getHandle()) == 0;
}

}  // namespace nudge::storage
