#include "client/link/spool_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "domain/checksum.h"
#include "proto/convert.h"

namespace nudge {
namespace {

constexpr std::string_view kMark = "\xf5ND1";
constexpr std::size_t kSumBytes = 8;
constexpr std::size_t kHeaderBytes = kMark.size() + sizeof(std::uint32_t) + kSumBytes;

std::string SumOf(std::string_view payload) {
  return Checksum().Add(payload).Finish().substr(0, kSumBytes);
}

}  // namespace

absl::Status DiskError(const char* verb, const std::filesystem::path& path) {
  const std::string cause = std::generic_category().message(errno);
  return absl::UnavailableError(absl::StrCat("cannot ", verb, " ", path.string(), ": ", cause));
}

std::string SpoolFileName(std::int64_t number) {
  return absl::StrFormat("%012d%s", number, kSpoolExtension);
}

std::string EncodeSpooled(const Record& record) {
  const std::string payload = ToProto(record).SerializeAsString();
  const auto length = static_cast<std::uint32_t>(payload.size());
  std::string bytes(kMark);
  bytes.append(reinterpret_cast<const char*>(&length), sizeof(length));
  absl::StrAppend(&bytes, SumOf(payload), payload);
  return bytes;
}

std::vector<Record> DecodeSpooled(std::string_view bytes) {
  std::vector<Record> records;
  v1::Record message;
  for (std::size_t at = bytes.find(kMark);
       at != std::string_view::npos && bytes.size() - at >= kHeaderBytes;
       at = bytes.find(kMark, at)) {
    std::uint32_t length = 0;
    std::memcpy(&length, &bytes[at + kMark.size()], sizeof(length));
    const std::string_view payload = bytes.substr(at + kHeaderBytes, length);
    const bool whole = payload.size() == length &&
                       bytes.substr(at + kHeaderBytes - kSumBytes, kSumBytes) == SumOf(payload) &&
                       message.ParseFromArray(payload.data(), static_cast<int>(payload.size()));
    if (whole) records.push_back(FromProto(message));
    at += whole ? kHeaderBytes + length : 1;
  }
  return records;
}

absl::Status WriteAt(const std::filesystem::path& file, std::size_t offset,
                     std::string_view bytes) {
  const int descriptor = open(file.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  if (descriptor < 0) return DiskError("write", file);
  const absl::Cleanup closer = [descriptor] { close(descriptor); };
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count = pwrite(descriptor, &bytes[done], bytes.size() - done, offset + done);
    if (count < 0 && errno != EINTR) return DiskError("write", file);
    if (count > 0) done += count;
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> ReadAt(const std::filesystem::path& file, std::size_t offset,
                                   std::size_t size) {
  const int descriptor = open(file.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0 && errno == ENOENT) return std::string();
  if (descriptor < 0) return DiskError("read", file);
  const absl::Cleanup closer = [descriptor] { close(descriptor); };
  std::string bytes(size, '\0');
  std::size_t done = 0;
  while (done < size) {
    const ssize_t count = pread(descriptor, &bytes[done], size - done, offset + done);
    if (count == 0 || (count < 0 && errno == EIO)) break;
    if (count < 0 && errno != EINTR) return DiskError("read", file);
    if (count > 0) done += count;
  }
  bytes.resize(done);
  return bytes;
}

void SyncToDisk(const std::filesystem::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

}  // namespace nudge
