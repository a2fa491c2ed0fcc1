// A spool's files are numbered, append-only logs of checksummed records.
//
// They are not a SQLite database, because none of its journal modes keeps the spool's promises at a
// reasonable cost. These figures are for SQLite 3.54 on ext4, with one commit for each tick.
//  - With a write-ahead log, recovery stops at the first bad checksum. After a kill with 500 ticks
//    waiting, one flipped bit lost a median of 200 ticks, where this format loses one.
//  - A synced rollback journal takes 440 µs of CPU to write a tick instead of 20 µs. It writes
//    32 KB to the disk for each tick instead of 120 bytes, which would wear out a robot's SD card.
//  - Without syncs it is as cheap as this format, but a power cut can corrupt the whole database.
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

// Returns a marker, the length, a checksum and then the record in its wire format.
std::string EncodeSpooled(const Record& record);

// Returns the intact records. A torn or damaged record is skipped without affecting the others.
std::vector<Record> DecodeSpooled(std::string_view bytes);

// Describes the system call that has just failed, from errno.
absl::Status DiskError(const char* verb, const std::filesystem::path& path);

// Creates the file if necessary. Trying again overwrites whatever a failed call left behind.
absl::Status WriteAt(const std::filesystem::path& file, std::size_t offset, std::string_view bytes);

// Returns fewer bytes if the rest are permanently lost, and fails only if trying again may help.
absl::StatusOr<std::string> ReadAt(const std::filesystem::path& file, std::size_t offset,
                                   std::size_t size);

// Waits until a file or a folder would outlive a power cut, as far as the disk allows.
void SyncToDisk(const std::filesystem::path& path);

}  // namespace nudge
