#include "client/cli/restore.h"

#include <fstream>

#include "client/draft_file.h"
#include "storage/file_header.h"

namespace nudge::cli {
namespace {

namespace fs = std::filesystem;

absl::Status CheckBackup(const fs::path& backup) {
  std::error_code error;
  const std::uintmax_t bytes = fs::file_size(backup, error);
  if (error) return Invalid("cannot read ", backup.string(), ": ", error.message());
  const auto header = storage::ReadFileHeader(backup);
  if (!header || !header->backup) {
    return Invalid(backup.string(), " is not a file that `nudge backup` wrote");
  }
  if (bytes == header->bytes) return absl::OkStatus();
  return Invalid(backup.string(), " has ", bytes, " bytes but should have ", header->bytes,
                 "; copy it again");
}

}  // namespace

void Restore(const fs::path& backup, const fs::path& folder) {
  OrThrow(CheckBackup(backup));
  const fs::path database = folder / storage::kDatabaseName;
  if (fs::exists(database)) {
    throw Error(absl::AlreadyExistsError(
        absl::StrCat(folder.string(),
                     " already has a database; restore into a new folder, or stop the server "
                     "and move that folder away")));
  }
  if (fs::create_directories(folder)) fs::permissions(folder, fs::perms::owner_all);
  const DraftFile copy(database);
  std::ifstream source(backup, std::ios::binary);
  for (std::string part(1 << 20, '\0'); !source.eof();) {
    if (!source.read(part.data(), std::ssize(part)) && !source.eof()) {
      throw Error(Invalid("cannot read ", backup.string()));
    }
    copy.Append({part.data(), static_cast<std::size_t>(source.gcount())});
  }
  copy.Finish();
}

}  // namespace nudge::cli
