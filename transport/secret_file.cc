#include "transport/secret_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "domain/file.h"
#include "domain/status_macros.h"

namespace nudge {

namespace fs = std::filesystem;

absl::StatusOr<std::string> ReadSecretFile(const fs::path& path) {
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  if (fs::is_regular_file(status) &&
      (status.permissions() & fs::perms::others_all) != fs::perms::none) {
    return Invalid(path.string(), " is a secret, but open to every user; run `chmod 600` on it");
  }
  return ReadTextFile(path);
}

absl::Status CreateSecretFile(const fs::path& path, std::string_view bytes) {
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  errno = file < 0 ? errno : ENOSPC;  // a short write sets none
  const bool written =
      file >= 0 && write(file, bytes.data(), bytes.size()) == std::ssize(bytes) && fsync(file) == 0;
  const std::string cause = std::generic_category().message(errno);
  if (file >= 0) close(file);
  if (written) return absl::OkStatus();
  if (file >= 0) unlink(path.c_str());
  return Invalid("cannot write ", path.string(), ": ", cause);
}

}  // namespace nudge
