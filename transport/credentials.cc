#include "transport/credentials.h"

#include <algorithm>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "domain/status_macros.h"
#include "transport/certificate.h"
#include "transport/secret_file.h"
#include "transport/tokens.h"

namespace nudge {
namespace {

namespace fs = std::filesystem;

fs::path PathIn(const char* variable) {
  const char* value = std::getenv(variable);
  return value == nullptr ? "" : value;
}

}  // namespace

fs::path Credentials::DefaultPath() {
  if (const fs::path folder = PathIn("XDG_CONFIG_HOME"); folder.is_absolute()) {
    return folder / "nudge/credentials";
  }
  const fs::path home = PathIn("HOME");
  return home.empty() ? home : home / ".config/nudge/credentials";
}

std::optional<fs::path> Credentials::Find() {
  if (fs::path named = PathIn("NUDGE_CREDENTIALS"); !named.empty()) return named;
  std::error_code ignored;
  if (fs::path usual = DefaultPath(); fs::exists(usual, ignored)) return usual;
  return std::nullopt;
}

absl::StatusOr<Credentials> Credentials::Read(const fs::path& file) {
  if (file.string().find(kTokenPrefix) != std::string::npos) {
    return Invalid("NUDGE_CREDENTIALS holds a token; set it to the path of the credentials file");
  }
  NUDGE_ASSIGN_OR_RETURN(const std::string text, ReadSecretFile(file));
  const auto json = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  const auto field = [&](const char* key) {
    return json.contains(key) && json[key].is_string() ? json[key].get<std::string>() : "";
  };
  Credentials credentials{field("token"), field("server_certificate"), field("worker_certificate")};
  if (!credentials.token.starts_with(kTokenPrefix) ||
      !std::ranges::all_of(credentials.token, absl::ascii_isgraph) ||
      !IsCertificate(credentials.server_certificate) ||
      !IsCertificate(credentials.worker_certificate)) {
    return Invalid(file.string(),
                   " is not a whole credentials file; `nudge-server access add` makes one");
  }
  return credentials;
}

absl::Status Credentials::Create(const fs::path& file) const {
  const nlohmann::json json = {{"token", token},
                               {"server_certificate", server_certificate},
                               {"worker_certificate", worker_certificate}};
  return CreateSecretFile(file, json.dump(2) + "\n");
}

}  // namespace nudge
