#include "transport/gate.h"

#include "domain/file.h"
#include "domain/status_macros.h"
#include "transport/secret_file.h"

namespace nudge {

absl::StatusOr<Gate> Gate::Open(const std::filesystem::path& folder) {
  const AccessFolder files{folder};
  absl::StatusOr<std::string> certificate = ReadTextFile(files.certificate());
  if (!certificate.ok()) {
    return Invalid(certificate.status().message(),
                   "; --access takes a folder made by `nudge-server access init`");
  }
  NUDGE_ASSIGN_OR_RETURN(std::string key, ReadSecretFile(files.key()));
  KeyPair keys{*std::move(certificate), std::move(key)};
  if (!keys.Matches()) {
    return Invalid(files.key().string(), " is not the key of ", files.certificate().string(),
                   ", or one of them is damaged; copy both again");
  }
  NUDGE_RETURN_IF_ERROR(TokenList::Read(files.tokens()).status());
  return Gate(files, std::move(keys));
}

absl::StatusOr<Holder> Gate::Identify(std::string_view token) const {
  if (token.empty()) return absl::UnauthenticatedError("a token is required");
  const absl::StatusOr<TokenList> tokens = TokenList::Read(folder_.tokens());
  if (!tokens.ok()) {
    return absl::UnavailableError(
        "the list of tokens cannot be read; `nudge-server access list` there says why");
  }
  if (std::optional<Holder> holder = tokens->Find(token)) return *std::move(holder);
  return absl::UnauthenticatedError(
      "the token is unknown or revoked; `nudge-server access add` makes a new one");
}

std::string_view BearerToken(std::string_view header) {
  constexpr std::string_view kScheme = "Bearer ";
  return header.starts_with(kScheme) ? header.substr(kScheme.size()) : "";
}

}  // namespace nudge
