#include "storage/offline/restore.h"

#include <fstream>

#include "domain/draft_file.h"
#include "domain/file.h"
#include "domain/status_macros.h"
#include "storage/offline/file_header.h"

namespace nudge::storage {
namespace {

namespace fs = std::filesystem;

absl::Status CheckBackup(const fs::path& backup) {
  std::error_code error;
  const std::uintmax_t bytes = fs::file_size(backup, error);
  if (error) return Invalid("cannot read ", backup.string(), ": ", error.message());
  const auto header = ReadFileHeader(backup);
  if (!header || !header->backup) {
    return Invalid(backup.string(), " is not a file that `nudge backup` wrote");
  }
  if (bytes == header->bytes) return absl::OkStatus();
  return Invalid(backup.string(), " has ", bytes, " bytes but should have ", header->bytes,
                 "; copy it again");
}

}  // namespace

absl::Status Restore(const fs::path& backup, const fs::path& folder) {
  NUDGE_RETURN_IF_ERROR(CheckBackup(backup));
  const fs::path database = folder / kDatabaseName;
  if (fs::exists(database)) {
    return absl::AlreadyExistsError(
        absl::StrCat(folder.string(),
                     " already has a database; restore into a new folder, or stop the server "
                     "and move that folder away"));
  }
  NUDGE_RETURN_IF_ERROR(CreatePrivateFolder(folder));
  DraftFile copy(database);
  std::ifstream source(backup, std::ios::binary);
  for (std::string part(1 << 20, '\0'); !source.eof();) {
    if (!source.read(part.data(), std::ssize(part)) && !source.eof()) {
      return Invalid("cannot read ", backup.string());
    }
    NUDGE_RETURN_IF_ERROR(copy.Append({part.data(), static_cast<std::size_t>(source.gcount())}));
  }
  return copy.Finish();
}

}  // namespace nudge::storage
