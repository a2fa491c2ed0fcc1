#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "domain/status_macros.h"
#include "storage/health.h"

namespace SQLite {
class Database;
class Statement;
}  // namespace SQLite

namespace nudge::storage {

struct Blob {
  std::string_view bytes;
};

// A statement's parameter. It points at its data and copies nothing.
struct Value {
  // NOLINTBEGIN(google-explicit-constructor): parameters are written as a plain list.
  template <typename T>
    requires std::is_integral_v<T> || std::is_enum_v<T>
  Value(T number) : held(static_cast<std::int64_t>(number)) {}
  Value(double number) : held(number) {}
  Value(const std::string& text) : held(&text) {}
  Value(Blob blob) : held(blob) {}
  Value(const std::vector<float>& floats)
      : held(Blob{{reinterpret_cast<const char*>(floats.data()), floats.size() * sizeof(float)}}) {}
  template <typename T>
  Value(const std::optional<T>& maybe) {
    if (maybe) held = Value(*maybe).held;
  }
  // NOLINTEND(google-explicit-constructor)

  std::variant<std::monostate, std::int64_t, double, const std::string*, Blob> held;
};

using Values = std::initializer_list<Value>;

// One row of a result. Each call reads the next column.
class Row {
 public:
  explicit Row(SQLite::Statement& statement) : statement_(statement) {}

  std::int64_t Integer();
  std::optional<std::int64_t> MaybeInteger();
  float Real();
  std::string Bytes();
  std::vector<float> Floats();

 private:
  SQLite::Statement& statement_;
  int column_ = 0;
};

// A SQLiteCpp connection that returns a status instead of throwing. For one thread at a time. SQL
// must be a string literal, because prepared statements are cached by its address. Pass all values
// as bound parameters.
class Connection {
 public:
  enum class Access { kRead, kWrite };

  static absl::StatusOr<std::unique_ptr<Connection>> Open(const std::filesystem::path& path,
                                                          Access access, Health* health = nullptr);
  ~Connection();

  absl::Status RunScript(const std::string& sql);
  absl::Status Run(const char* sql, Values values = {}) { return ForEach(sql, values, nullptr); }
  absl::Status ForEach(const char* sql, Values values, const std::function<void(Row&)>& visit);

  template <typename Read>
  auto List(const char* sql, Values values, Read read)
      -> absl::StatusOr<std::vector<std::invoke_result_t<Read, Row&>>> {
    std::vector<std::invoke_result_t<Read, Row&>> items;
    NUDGE_RETURN_IF_ERROR(ForEach(sql, values, [&](Row& row) { items.push_back(read(row)); }));
    return items;
  }

  // The only row, or `missing`.
  template <typename Read>
  auto One(const char* sql, Values values, Read read,
           const absl::Status& missing = absl::InternalError("a stored row is missing"))
      -> absl::StatusOr<std::invoke_result_t<Read, Row&>> {
    NUDGE_ASSIGN_OR_RETURN(auto items, List(sql, values, read));
    if (items.empty()) return missing;
    return std::move(items.front());
  }

  absl::StatusOr<std::int64_t> Integer(const char* sql, Values values = {}) {
    return One(sql, values, [](Row& row) { return row.Integer(); });
  }

  // How many rows the last statement changed.
  int changes() const;
  std::int64_t total_changes() const;

  // Copies this connection's snapshot over another database.
  absl::Status CopyTo(Connection& copy, const std::function<bool()>& cancelled);

  // The Health of the Database that opened this connection, or else the connection's own.
  Health& health() { return health_ != nullptr ? *health_ : own_health_; }

  // False also after SQLite rolled back by itself, as it may on a full disk.
  bool in_transaction() const;

 private:
  Connection() = default;

  std::unique_ptr<SQLite::Database> database_;
  Health* health_ = nullptr;
  Health own_health_;
  std::unordered_map<const char*, std::unique_ptr<SQLite::Statement>> prepared_;
};

}  // namespace nudge::storage
