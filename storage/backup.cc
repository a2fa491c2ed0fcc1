#include "storage/backup.h"

#include <spdlog/spdlog.h>

#include "absl/cleanup/cleanup.h"
#include "storage/offline/file_header.h"

namespace nudge::storage {
namespace {

namespace fs = std::filesystem;

// Disk space to leave free for ticks that arrive while the copy exists.
constexpr std::uintmax_t kSpareBytes = 256 << 20;

fs::path Beside(const fs::path& file, const char* suffix) { return file.string() + suffix; }

void RemoveDraft(const fs::path& file) {
  std::error_code absent;
  for (const char* suffix : {".copy", ".copy-journal", ".copy-wal", ".copy-shm"}) {
    fs::remove(Beside(file, suffix), absent);
  }
}

absl::Status CheckRoom(Connection& sql, const fs::path& folder) {
  NUDGE_ASSIGN_OR_RETURN(
      const std::uintmax_t bytes,
      sql.Integer("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"));
  std::error_code unknown;
  const std::uintmax_t room = fs::space(folder, unknown).available;
  const std::uintmax_t needed = bytes + std::min(bytes, kSpareBytes);
  if (room >= needed) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("a backup needs ", (needed >> 20) + 1, " MiB on the server's disk, which has ",
                   room >> 20, "; free some, or stop the server and copy its whole data folder"));
}

}  // namespace

absl::StatusOr<std::ifstream> CopyDatabase(Database& database,
                                           const std::function<bool()>& cancelled) {
  const fs::path draft = Beside(database.path(), ".copy");
  const absl::Cleanup remove = [&] { RemoveDraft(database.path()); };
  NUDGE_RETURN_IF_ERROR(database.Read([&](Connection& sql) -> absl::Status {
    NUDGE_RETURN_IF_ERROR(CheckRoom(sql, draft.parent_path()));
    NUDGE_ASSIGN_OR_RETURN(const auto copy, Connection::Open(draft, Connection::Access::kWrite));
    NUDGE_RETURN_IF_ERROR(copy->RunScript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF"));
    return sql.CopyTo(*copy, cancelled);
  }));
  // The copied header still asks for a write-ahead log.
  NUDGE_ASSIGN_OR_RETURN(const auto copy, Connection::Open(draft, Connection::Access::kWrite));
  NUDGE_RETURN_IF_ERROR(copy->RunScript("PRAGMA synchronous = OFF; PRAGMA journal_mode = DELETE"));
  std::ifstream file(draft, std::ios::binary);
  if (!file) return absl::UnavailableError("cannot read " + draft.string());
  return file;
}

absl::Status PrepareIfRestored(const fs::path& file) {
  RemoveDraft(file);
  const auto header = ReadFileHeader(file);
  if (!header || !header->backup) return absl::OkStatus();
  if (std::error_code error; fs::exists(Beside(file, "-wal"), error)) {
    fs::rename(Beside(file, "-wal"), Beside(file, "-wal.replaced"), error);
    if (error) return Invalid("cannot set aside an old write-ahead log: ", error.message());
    spdlog::warn("{0}-wal is not the restored database's, and is now {0}-wal.replaced",
                 file.string());
  }
  spdlog::info("checking the restored database");
  NUDGE_ASSIGN_OR_RETURN(const auto sql, Connection::Open(file, Connection::Access::kRead));
  const auto verdict = sql->One("PRAGMA quick_check(1)", {}, [](Row& row) { return row.Bytes(); });
  if (verdict.ok() && *verdict == "ok") return absl::OkStatus();
  if (!verdict.ok() && !absl::IsDataLoss(verdict.status())) return verdict.status();
  return absl::DataLossError("this backup is damaged or truncated; restore another");
}

}  // namespace nudge::storage
