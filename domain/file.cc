#include "domain/file.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <fstream>
#include <random>
#include <system_error>

#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "domain/status_macros.h"

namespace nudge {
namespace {

constexpr std::uintmax_t kMaxFileBytes = std::uintmax_t{4} << 30;

std::string LastError() { return std::generic_category().message(errno); }

}  // namespace

absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) return Invalid("cannot read ", path.string(), ": ", error.message());
  if (size > kMaxFileBytes) return Invalid(path.string(), " is over the limit of 4 GiB; split it");
  std::string bytes(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes))) {
    return Invalid("cannot read ", path.string(), ": ", LastError());
  }
  return bytes;
}

absl::StatusOr<std::string> ReadTextFile(const std::filesystem::path& path) {
  NUDGE_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path));
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    return Invalid(path.string(), " is in UTF-16; save it as UTF-8");
  }
  return absl::StrReplaceAll(absl::StripPrefix(bytes, "\xef\xbb\xbf"), {{"\r\n", "\n"}});
}

absl::Status WriteFile(const std::filesystem::path& path, std::string_view bytes) {
  std::error_code ignored;
  if (std::filesystem::is_other(path, ignored)) {
    return Invalid("cannot write ", path.string(), ": it is not a regular file");
  }
  const std::string draft = absl::StrCat(path.string(), ".", std::random_device()(), ".part");
  std::FILE* file = std::fopen(draft.c_str(), "wbx");
  if (file == nullptr) return Invalid("cannot write ", path.string(), ": ", LastError());
  const bool written = std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size() &&
                       std::fflush(file) == 0 && fsync(fileno(file)) == 0;
  if (std::fclose(file) == 0 && written && std::rename(draft.c_str(), path.c_str()) == 0) {
    return absl::OkStatus();
  }
  const std::string cause = LastError();
  std::filesystem::remove(draft, ignored);
  return Invalid("cannot write ", path.string(), ": ", cause);
}

}  // namespace nudge
