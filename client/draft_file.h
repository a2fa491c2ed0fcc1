#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <string_view>
#include <system_error>

#include "client/error.h"
#include "domain/status_macros.h"

namespace nudge {

// A private file, too large for memory, that takes its name only once it is whole and synced.
// Every call throws Error.
class DraftFile {
 public:
  explicit DraftFile(const std::filesystem::path& path)
      : path_(std::filesystem::absolute(path)), draft_(path_.string() + ".part-XXXXXX") {
    std::error_code absent;
    if (std::filesystem::exists(path_, absent) && !std::filesystem::is_regular_file(path_)) {
      throw Error(Invalid("cannot write ", path_.string(), ": it is not a regular file"));
    }
    descriptor_ = mkostemp(draft_.data(), O_CLOEXEC);
    Check(descriptor_ >= 0);
  }
  DraftFile(const DraftFile&) = delete;
  DraftFile& operator=(const DraftFile&) = delete;

  ~DraftFile() {
    close(descriptor_);
    unlink(draft_.c_str());
  }

  void Append(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
      Check(written >= 0 || errno == EINTR);
      if (written > 0) bytes.remove_prefix(written);
    }
    // Gigabytes left for one final sync would stall a server on the same disk.
    sync_file_range(descriptor_, 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE);
  }

  void Finish() const {
    Check(fsync(descriptor_) == 0 && std::rename(draft_.c_str(), path_.c_str()) == 0);
    const int folder = open(path_.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) return;
    fsync(folder);
    close(folder);
  }

 private:
  void Check(bool ok) const {
    if (ok) return;
    throw Error(
        Invalid("cannot write ", path_.string(), ": ", std::generic_category().message(errno)));
  }

  const std::filesystem::path path_;
  std::string draft_;
  int descriptor_ = -1;
};

}  // namespace nudge
