// What the first bytes of a database file say (sqlite.org/fileformat.html), read without SQLite,
// which would first apply whatever write-ahead log lies beside the file.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <optional>

namespace nudge::storage {

inline constexpr const char* kDatabaseName = "nudge.db";
inline constexpr std::int64_t kApplicationId = 0x4e444745;  // "NDGE"

struct FileHeader {
  std::uintmax_t bytes = 0;  // the size that the file should have
  bool backup = false;       // no server has opened it yet, so any write-ahead log is stale
};

// Empty unless the file is a nudge database.
inline std::optional<FileHeader> ReadFileHeader(const std::filesystem::path& file) {
  std::array<char, 72> header{};
  if (!std::ifstream(file, std::ios::binary).read(header.data(), header.size())) return {};
  const auto number = [&](int offset, int bytes) {
    std::uintmax_t value = 0;
    while (bytes-- > 0) value = value << 8 | static_cast<unsigned char>(header[offset++]);
    return value;
  };
  if (number(68, 4) != kApplicationId) return {};
  return FileHeader{.bytes = number(16, 2) * number(28, 4), .backup = number(18, 1) == 1};
}

}  // namespace nudge::storage
