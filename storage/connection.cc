#include "storage/connection.h"

#include <sqlite3.h>

#include <cerrno>
#include <cstring>
#include <system_error>

namespace nudge::storage {
namespace {

constexpr int kBusyTimeoutMs = 5000;
constexpr int kPagesPerCopyStep = 1024;

struct Binder {
  sqlite3_stmt* statement;
  int index;

  int operator()(std::monostate) const { return sqlite3_bind_null(statement, index); }
  int operator()(std::int64_t number) const { return sqlite3_bind_int64(statement, index, number); }
  int operator()(double number) const { return sqlite3_bind_double(statement, index, number); }
  int operator()(std::string_view text) const {
    return sqlite3_bind_text64(statement, index, text.data(), text.size(), SQLITE_STATIC,
                               SQLITE_UTF8);
  }
  int operator()(Blob blob) const {
    if (blob.bytes.empty()) return sqlite3_bind_zeroblob(statement, index, 0);
    return sqlite3_bind_blob64(statement, index, blob.bytes.data(), blob.bytes.size(),
                               SQLITE_STATIC);
  }
};

template <typename Container>
Container ReadBlob(sqlite3_stmt* statement, int column) {
  const void* data = sqlite3_column_blob(statement, column);
  constexpr std::size_t kWidth = sizeof(typename Container::value_type);
  Container values(sqlite3_column_bytes(statement, column) / kWidth, 0);
  if (!values.empty()) std::memcpy(values.data(), data, values.size() * kWidth);
  return values;
}

}  // namespace

std::int64_t Row::Integer() { return sqlite3_column_int64(statement_, column_++); }

std::optional<std::int64_t> Row::MaybeInteger() {
  const bool null = sqlite3_column_type(statement_, column_) == SQLITE_NULL;
  const std::int64_t number = Integer();
  return null ? std::nullopt : std::optional(number);
}

float Row::Real() { return static_cast<float>(sqlite3_column_double(statement_, column_++)); }

std::string Row::Bytes() { return ReadBlob<std::string>(statement_, column_++); }

std::vector<float> Row::Floats() { return ReadBlob<std::vector<float>>(statement_, column_++); }

absl::StatusOr<std::unique_ptr<Connection>> Connection::Open(const std::filesystem::path& path,
                                                             Access access, Health* health) {
  const int mode =
      access == Access::kRead ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
  sqlite3* handle = nullptr;
  // An absolute path cannot be taken for a URI.
  const int result = sqlite3_open_v2(std::filesystem::absolute(path).c_str(), &handle,
                                     mode | SQLITE_OPEN_NOMUTEX, nullptr);
  std::unique_ptr<Connection> connection(new Connection(handle, health));
  if (result != SQLITE_OK) return connection->LastError();
  sqlite3_busy_timeout(handle, kBusyTimeoutMs);
  return connection;
}

Connection::~Connection() {
  for (const auto& [sql, statement] : prepared_) sqlite3_finalize(statement);
  sqlite3_close(handle_);
}

absl::Status Connection::RunScript(const std::string& sql) {
  if (sqlite3_exec(handle_, sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) {
    return LastError();
  }
  return absl::OkStatus();
}

absl::Status Connection::ForEach(const char* sql, Values values,
                                 const std::function<void(Row&)>& visit) {
  sqlite3_stmt*& statement = prepared_[sql];
  if (statement == nullptr && sqlite3_prepare_v3(handle_, sql, -1, SQLITE_PREPARE_PERSISTENT,
                                                 &statement, nullptr) != SQLITE_OK) {
    return LastError();
  }
  int index = 0;
  for (const Value& value : values) {
    if (std::visit(Binder{statement, ++index}, value.held) != SQLITE_OK) return LastError();
  }
  errno = 0;
  int result = sqlite3_step(statement);
  for (; result == SQLITE_ROW; result = sqlite3_step(statement)) {
    if (Row row(statement); visit) visit(row);
  }
  absl::Status status = result == SQLITE_DONE ? absl::OkStatus() : LastError();
  sqlite3_reset(statement);
  return status;
}

int Connection::changes() const { return sqlite3_changes(handle_); }

std::int64_t Connection::total_changes() const { return sqlite3_total_changes64(handle_); }

absl::Status Connection::CopyTo(Connection& copy, const std::function<bool()>& cancelled) {
  sqlite3_backup* backup = sqlite3_backup_init(copy.handle_, "main", handle_, "main");
  if (backup == nullptr) return copy.LastError();
  int result = SQLITE_OK;
  while (result == SQLITE_OK && !cancelled()) {
    result = sqlite3_backup_step(backup, kPagesPerCopyStep);
  }
  if (sqlite3_backup_finish(backup) != SQLITE_OK) return copy.LastError();
  return result == SQLITE_DONE ? absl::OkStatus() : absl::CancelledError("the copy was given up");
}

bool Connection::in_transaction() const { return sqlite3_get_autocommit(handle_) == 0; }

// Whatever may pass by itself is kUnavailable, which tells a robot to send again.
absl::Status Connection::LastError() const {
  const int cause = errno;  // sqlite3_system_errno is not set by a commit that fails
  std::string message = absl::StrCat("database: ", sqlite3_errmsg(handle_));
  if (sqlite3_errcode(handle_) == SQLITE_IOERR && cause != 0) {
    absl::StrAppend(&message, " (", std::generic_category().message(cause), ")");
  }
  switch (sqlite3_errcode(handle_)) {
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

}  // namespace nudge::storage
