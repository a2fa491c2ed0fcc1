#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace nudge {

// Writes a file under a temporary name, and renames it only once it is complete and synced.
class DraftFile {
 public:
  explicit DraftFile(const std::filesystem::path& path, int permissions = 0600);
  DraftFile(const DraftFile&) = delete;
  DraftFile& operator=(const DraftFile&) = delete;
  ~DraftFile();

  // The first failure, after which no call does anything.
  const absl::Status& status() const { return status_; }

  absl::Status Append(std::string_view bytes);
  absl::Status ReplaceStart(std::string_view bytes);
  absl::Status Finish();

 private:
  void Check(bool ok);

  const std::filesystem::path path_;
  std::string draft_;
  int descriptor_ = -1;
  absl::Status status_;
};

}  // namespace nudge
