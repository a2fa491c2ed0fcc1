#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace nudge {

// Refuses anything but a regular file of at most 4 GiB.
absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path);
absl::StatusOr<std::string> ReadPart(const std::filesystem::path& path, std::uint64_t offset,
                                     std::uint64_t size);
absl::StatusOr<std::uint64_t> FileSize(const std::filesystem::path& path);

// For a UTF-8 file that people may edit. It drops a byte order mark and turns CRLF into LF, so the
// editor makes no difference.
absl::StatusOr<std::string> ReadTextFile(const std::filesystem::path& path);

// Replaces `path` in one step, so a failure or a crash leaves the old file whole.
absl::Status WriteFile(const std::filesystem::path& path, std::string_view bytes);

// Makes a folder that only its owner can enter, unless it exists.
absl::Status CreatePrivateFolder(const std::filesystem::path& path);

}  // namespace nudge
