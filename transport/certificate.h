#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace nudge {

// Every certificate has this name, and clients verify it whichever address they connect to. A
// client trusts only one pinned certificate, so checking the real host name would add no security,
// and this way a server may change its address.
inline constexpr const char* kPinnedName = "nudge.invalid";

// A certificate and its private key, both in PEM format.
struct KeyPair {
  // Makes a self-signed certificate that cannot sign others. `hosts` are the names and IP addresses
  // that browsers should accept; the loopback ones are always included.
  static absl::StatusOr<KeyPair> Make(const std::string& subject,
                                      const std::vector<std::string>& hosts);

  // Whether both can be read, and belong together.
  bool Matches() const;

  std::string certificate;
  std::string key;
};

bool IsCertificate(const std::string& pem);

}  // namespace nudge
