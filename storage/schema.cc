#include "storage/schema.h"

#include "storage/migrations.h"
#include "storage/offline/file_header.h"

namespace nudge::storage {

absl::Status Migrate(Connection& sql) {
  const auto migrations = Migrations();
  NUDGE_ASSIGN_OR_RETURN(const auto application, sql.Integer("PRAGMA application_id"));
  NUDGE_ASSIGN_OR_RETURN(const auto version, sql.Integer("PRAGMA user_version"));
  NUDGE_ASSIGN_OR_RETURN(const auto objects, sql.Integer("SELECT count(*) FROM sqlite_schema"));
  const bool empty = application == 0 && version == 0 && objects == 0;
  if ((!empty && application != kApplicationId) || version < 0) {
    return absl::FailedPreconditionError("it is another program's database; use another folder");
  }
  if (version > std::ssize(migrations)) {
    return absl::FailedPreconditionError(absl::StrCat("it has schema ", version,
                                                      " but this nudge knows only up to ",
                                                      migrations.size(), "; upgrade nudge"));
  }
  NUDGE_RETURN_IF_ERROR(sql.RunScript(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
      "PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 67108864;"
      // Both hold the pages that hundreds of robots are writing to, several times over.
      "PRAGMA cache_size = -32768; PRAGMA wal_autocheckpoint = 4000"));
  if (version == std::ssize(migrations)) return absl::OkStatus();
  std::string script = "BEGIN IMMEDIATE;";
  for (std::size_t i = version; i < migrations.size(); ++i) script += migrations[i];
  absl::StrAppend(&script, "PRAGMA application_id = ", kApplicationId,
                  "; PRAGMA user_version = ", migrations.size(), "; COMMIT");
  return sql.RunScript(script);
}

}  // namespace nudge::storage
