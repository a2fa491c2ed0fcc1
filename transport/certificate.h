#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace nudge {

// Every certificate has this name, and clients ask for it whatever address they dial. They trust
// one certificate alone, so the name adds nothing, and a server may change its address.
inline constexpr const char* kPinnedName = "nudge.invalid";

// Both in PEM.
struct KeyPair {
  // Self-signed and unable to sign another. `hosts` are names and IP addresses for browsers, which
  // get loopback's too.
  static absl::StatusOr<KeyPair> Make(const std::string& subject,
                                      const std::vector<std::string>& hosts);

  // Whether both can be read, and belong together.
  bool Matches() const;

  std::string certificate;
  std::string key;
};

bool IsCertificate(const std::string& pem);

}  // namespace nudge
