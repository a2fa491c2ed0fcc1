// What an AOTInductor package assumes about the process that loads it. Its compiled code checks
// none of this, and would crash. Nothing here needs LibTorch, so the server and Python share it.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "policy/bundle.h"

namespace nudge {

using PackageMetadata = std::map<std::string, std::string>;

// Where a package is compiled or loaded.
struct PackageHost {
  // This processor, with what torch says of itself: its version, the type of the device ("cpu" or
  // "cuda"), and the vector instructions that it uses (such as "AVX2").
  static PackageHost Here(const std::string& torch_version, const std::string& device_type,
                          const std::string& cpu_capability);

  std::string torch;  // major and minor, as in "2.10"
  std::string device;
  std::string machine;               // as in "x86_64"
  std::set<std::string> extensions;  // of the instruction set, which -march=native may use
};

// What to store in a package that is compiled on `host`, beside torch's own metadata.
PackageMetadata PackageLabels(const PolicySpec& spec, const PackageHost& host);

// The path of the bundle's package, if `host` can run it. `read_metadata` is torch's reader, which
// is given that path and may throw.
absl::StatusOr<std::string> CheckPackage(
    const Bundle& bundle, const PackageHost& host,
    const std::function<PackageMetadata(const std::string&)>& read_metadata);

// The error for a package that torch has refused, with the first line of torch's message.
absl::Status CannotLoad(const std::string& path, const std::string& cause);

}  // namespace nudge
