// A spool's files: numbered runs of checksummed records, which are only ever appended to.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "domain/tick.h"

namespace nudge {

inline constexpr const char* kSpoolExtension = ".records";

// The name of file `number`. Names sort as their numbers do.
std::string SpoolFileName(std::int64_t number);

// A mark, the length, a checksum and the record as it goes on the wire.
std::string EncodeSpooled(const Record& record);

// The records that are whole. A torn or damaged one is skipped, and costs no other.
std::vector<Record> DecodeSpooled(std::string_view bytes);

// Creates the file if need be. What a failure leaves behind is covered by trying again.
absl::Status WriteAt(const std::filesystem::path& file, std::size_t offset, std::string_view bytes);

// Gives fewer bytes where they are gone for good, and fails only where trying again may help.
absl::StatusOr<std::string> ReadAt(const std::filesystem::path& file, std::size_t offset,
                                   std::size_t size);

// Waits until a file or a folder would outlive a power cut, as far as the disk allows.
void SyncToDisk(const std::filesystem::path& path);

}  // namespace nudge
