// Makes and changes an access folder, which a running server or worker may be reading.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "transport/access_folder.h"
#include "transport/tokens.h"

namespace nudge {

// Makes the server's certificate, the workers', and a token for the server itself, and then does
// IssueTokens. The folder must be new or empty, and a failure leaves it empty.
absl::Status CreateAccess(const AccessFolder& folder, const std::vector<std::string>& hosts,
                          const std::vector<Holder>& holders, const std::filesystem::path& output);

// Writes each holder's credentials to the folder `output`; they are the only copies of the tokens.
// A failure issues none.
absl::Status IssueTokens(const AccessFolder& folder, const std::vector<Holder>& holders,
                         const std::filesystem::path& output);

std::filesystem::path CredentialsFile(const std::filesystem::path& output, const Holder& holder);

absl::Status RevokeToken(const AccessFolder& folder, const std::string& name);

}  // namespace nudge
