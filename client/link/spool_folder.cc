#include "client/link/spool_folder.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "client/link/spool_file.h"
#include "domain/file.h"
#include "domain/status_macros.h"

namespace nudge {
namespace {

constexpr const char* kLabelFile = "label";

std::filesystem::path FromEnvironment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// Folders that are there already keep their permissions.
absl::Status MakePrivateFolders(const std::filesystem::path& path) {
  std::filesystem::path made;
  for (const std::filesystem::path& part : path) {
    made /= part;
    if (access(made.c_str(), F_OK) != 0 && mkdir(made.c_str(), 0700) != 0 && errno != EEXIST) {
      return DiskError("make", made);
    }
  }
  return absl::OkStatus();
}

}  // namespace

std::optional<SpoolLabel> SpoolLabel::Read(const std::filesystem::path& folder) {
  const std::string text = ReadTextFile(folder / kLabelFile).value_or("");
  std::vector<std::string> lines = absl::StrSplit(text, '\n');
  lines.resize(4);  // an editor may drop the last line, which is empty while the origin is unknown
  SpoolLabel label = {lines[0], lines[1], lines[2], lines[3]};
  // The task's name stays as it is, since spaces may be all that tells two stored tasks apart.
  for (std::string* word : {&label.address, &label.fingerprint, &label.origin}) {
    absl::StripAsciiWhitespace(word);
  }
  if (label.fingerprint.empty()) return std::nullopt;
  return label;
}

std::filesystem::path DefaultSpoolRoot() {
  if (auto chosen = FromEnvironment("NUDGE_SPOOL"); !chosen.empty()) return chosen;
  if (const auto state = FromEnvironment("XDG_STATE_HOME"); state.is_absolute()) {
    return state / "nudge/spool";
  }
  std::filesystem::path home = FromEnvironment("HOME");
  if (const passwd* user = home.empty() ? getpwuid(geteuid()) : nullptr) home = user->pw_dir;
  return home.empty() ? home : home / ".local/state/nudge/spool";
}

// The label is written after the lock is taken, so that a new folder never looks like an orphan.
absl::StatusOr<SpoolFolder> SpoolFolder::Create(const std::filesystem::path& path,
                                                const SpoolLabel& label) {
  NUDGE_RETURN_IF_ERROR(MakePrivateFolders(path));
  std::optional<SpoolFolder> folder = Claim(path);
  if (!folder) return absl::UnavailableError(absl::StrCat("cannot lock ", path.string()));
  if (absl::Status labelled = folder->Relabel(label); !labelled.ok()) {
    rmdir(path.c_str());
    return labelled;
  }
  return *std::move(folder);
}

std::optional<SpoolFolder> SpoolFolder::Claim(const std::filesystem::path& path) {
  SpoolFolder folder(path, open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  struct stat facts{};
  if (folder.lock_ < 0 || flock(folder.lock_, LOCK_EX | LOCK_NB) != 0 ||
      fstat(folder.lock_, &facts) != 0 || facts.st_uid != geteuid()) {
    return std::nullopt;
  }
  return folder;
}

SpoolFolder::~SpoolFolder() {
  if (lock_ >= 0) close(lock_);
}

absl::Status SpoolFolder::Relabel(const SpoolLabel& label) const {
  return WriteFile(path_ / kLabelFile, absl::StrCat(label.address, "\n", label.task, "\n",
                                                    label.fingerprint, "\n", label.origin, "\n"));
}

void SpoolFolder::Remove() const {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace nudge
