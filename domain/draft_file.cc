#include "domain/draft_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>
#include <system_error>

#include "domain/status_macros.h"

namespace nudge {

DraftFile::DraftFile(const std::filesystem::path& path, int permissions)
    : path_(std::filesystem::absolute(path)),
      draft_(absl::StrCat(path_.string(), ".part-", std::random_device()())) {
  std::error_code absent;
  if (std::filesystem::exists(path_, absent) && !std::filesystem::is_regular_file(path_)) {
    status_ = Invalid("cannot write ", path_.string(), ": it is not a regular file");
    return;
  }
  descriptor_ = open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions);
  Check(descriptor_ >= 0);
}

DraftFile::~DraftFile() {
  if (descriptor_ < 0) return;
  close(descriptor_);
  unlink(draft_.c_str());
}

absl::Status DraftFile::Append(std::string_view bytes) {
  while (status_.ok() && !bytes.empty()) {
    const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
    Check(written >= 0 || errno == EINTR);
    if (written > 0) bytes.remove_prefix(written);
  }
  // Leaving gigabytes for the final sync would stall a server on the same disk. Linux reports a
  // failed write-back only once, so an error that is ignored here would not reach that sync.
  constexpr unsigned kWriteBack = SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE;
  if (status_.ok() && sync_file_range(descriptor_, 0, 0, kWriteBack) != 0) {
    Check(errno != EIO && errno != ENOSPC && errno != EDQUOT);  // else it is only unsupported
  }
  return status_;
}

absl::Status DraftFile::ReplaceStart(std::string_view bytes) {
  if (status_.ok()) Check(pwrite(descriptor_, bytes.data(), bytes.size(), 0) == std::ssize(bytes));
  return status_;
}

absl::Status DraftFile::Finish() {
  NUDGE_RETURN_IF_ERROR(status_);
  Check(fsync(descriptor_) == 0 && std::rename(draft_.c_str(), path_.c_str()) == 0);
  if (const int folder = open(path_.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
      folder >= 0) {
    fsync(folder);
    close(folder);
  }
  return status_;
}

void DraftFile::Check(bool ok) {
  if (ok) return;
  status_ = Invalid("cannot write ", path_.string(), ": ", std::generic_category().message(errno));
}

}  // namespace nudge
