#pragma once

#include <string_view>

#include "transport/access_folder.h"
#include "transport/certificate.h"
#include "transport/tokens.h"

namespace nudge {

// The TLS keys and token check of a listener, for gRPC or HTTP. It may be copied, and any thread
// may call it.
class Gate {
 public:
  // Checks every file of the folder.
  static absl::StatusOr<Gate> Open(const std::filesystem::path& folder);

  // Reads the list of tokens on every call, so that changes take effect at once. Fails with
  // kUnauthenticated, or with kUnavailable while the list is unreadable. The message is safe to
  // show to an unauthenticated caller.
  absl::StatusOr<Holder> Identify(std::string_view token) const;

  const AccessFolder& folder() const { return folder_; }
  const KeyPair& keys() const { return keys_; }

 private:
  Gate(AccessFolder folder, KeyPair keys) : folder_(std::move(folder)), keys_(std::move(keys)) {}

  AccessFolder folder_;
  KeyPair keys_;
};

// The token in the value of an `authorization` header; empty if it has none.
std::string_view BearerToken(std::string_view header);

}  // namespace nudge
