#include "domain/file.h"

#include <cerrno>
#include <fstream>
#include <system_error>

#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "domain/draft_file.h"
#include "domain/status_macros.h"

namespace nudge {
namespace {

constexpr std::uintmax_t kMaxFileBytes = std::uintmax_t{4} << 30;

std::string LastError() { return std::generic_category().message(errno); }

}  // namespace

absl::StatusOr<std::uint64_t> FileSize(const std::filesystem::path& path) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) return Invalid("cannot read ", path.string(), ": ", error.message());
  return size;
}

absl::StatusOr<std::string> ReadPart(const std::filesystem::path& path, std::uint64_t offset,
                                     std::uint64_t size) {
  if (size > kMaxFileBytes) return Invalid(path.string(), " is over the limit of 4 GiB; split it");
  std::string bytes(size, '\0');
  std::ifstream file(path, std::ios::binary);
  if (!file.seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), std::ssize(bytes))) {
    return Invalid("cannot read ", path.string(), ": ", LastError());
  }
  return bytes;
}

absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path) {
  NUDGE_ASSIGN_OR_RETURN(const std::uint64_t size, FileSize(path));
  return ReadPart(path, 0, size);
}

absl::StatusOr<std::string> ReadTextFile(const std::filesystem::path& path) {
  NUDGE_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path));
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    return Invalid(path.string(), " is in UTF-16; save it as UTF-8");
  }
  return absl::StrReplaceAll(absl::StripPrefix(bytes, "\xef\xbb\xbf"), {{"\r\n", "\n"}});
}

absl::Status WriteFile(const std::filesystem::path& path, std::string_view bytes) {
  DraftFile file(path, 0666);
  NUDGE_RETURN_IF_ERROR(file.Append(bytes));
  return file.Finish();
}

absl::Status CreatePrivateFolder(const std::filesystem::path& path) {
  std::error_code error;
  const bool existed = std::filesystem::exists(path, error);
  if (!error) std::filesystem::create_directories(path, error);
  if (!error && !existed)
    std::filesystem::permissions(path, std::filesystem::perms::owner_all, error);
  if (error) return Invalid("cannot make the folder ", path.string(), ": ", error.message());
  return absl::OkStatus();
}

}  // namespace nudge
