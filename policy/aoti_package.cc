#include "policy/aoti_package.h"

#include <sys/utsname.h>

#include <array>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "domain/status_macros.h"
#include "policy/processor.h"

namespace nudge {
namespace {

constexpr const char* kShapesKey = "nudge.shapes";
constexpr const char* kTorchKey = "nudge.torch";
constexpr const char* kExtensionsKey = "nudge.cpu";

// Torch compiles with -march=native, but records only the vector instructions that it chose itself.
// A package from nudge 0.1.0 has no other record, so only its vector width can be checked.
std::set<std::string> ExtensionsNeeded(PackageMetadata& made_for) {
  std::set<std::string> needed = absl::StrSplit(made_for[kExtensionsKey], ' ', absl::SkipEmpty());
  const auto chose = [&](const char* name) {
    return absl::StrContains(made_for["AOTI_CPU_ISA"], name);
  };
  if (!needed.empty() && chose("AVX512_VNNI")) needed.insert("avx512vnni");
  if (!needed.empty() && chose("AMX_TILE")) needed.insert("amx-tile");
  if (chose("AVX512")) needed.insert({"avx512f", "avx512dq", "avx512bw", "avx512vl", "fma"});
  if (chose("AVX2")) needed.insert({"avx2", "fma", "f16c"});
  return needed;
}

absl::Status CheckMetadata(PackageMetadata made_for, const PolicySpec& spec,
                           const PackageHost& host) {
  const std::array<std::array<std::string, 3>, 4> needs = {{
      {kShapesKey, "the horizon, noise width and state size",
       PackageLabels(spec, host)[kShapesKey]},
      {kTorchKey, "torch", host.torch},
      {"AOTI_DEVICE_KEY", "the device", host.device},
      {"AOTI_MACHINE", "the processor", host.machine},
  }};
  for (const auto& [key, what, ours] : needs) {
    if (made_for[key] != ours) {
      return Invalid("it was compiled for ", what, " '", made_for[key], "', not '", ours,
                     "'; run nudge.export again to match");
    }
  }
  std::set<std::string> missing = ExtensionsNeeded(made_for);
  for (const std::string& name : host.extensions) missing.erase(name);
  if (missing.empty()) return absl::OkStatus();
  return Invalid("it was compiled for a processor with instructions that this one lacks (",
                 absl::StrJoin(missing, ", "), "); run nudge.export again on this machine");
}

}  // namespace

PackageHost PackageHost::Here(const std::string& torch_version, const std::string& device_type,
                              const std::string& cpu_capability) {
  utsname system{};
  uname(&system);
  PackageHost host = {torch_version.substr(0, torch_version.find('.', torch_version.find('.') + 1)),
                      device_type, system.machine, InstructionSetExtensions()};
  // ATEN_CPU_CAPABILITY tells torch to keep off instructions that the processor advertises.
  if (cpu_capability != "AVX512") host.extensions.erase("avx512f");
  return host;
}

PackageMetadata PackageLabels(const PolicySpec& spec, const PackageHost& host) {
  return {{kShapesKey, absl::StrCat(spec.horizon, ",", spec.noise_width, ",", spec.state_size())},
          {kTorchKey, host.torch},
          {kExtensionsKey, absl::StrJoin(host.extensions, " ")}};
}

absl::StatusOr<std::string> CheckPackage(
    const Bundle& bundle, const PackageHost& host,
    const std::function<PackageMetadata(const std::string&)>& read_metadata) {
  const PolicySpec& spec = bundle.spec;
  const std::string description = (bundle.folder / "policy.json").string();
  if (bundle.runtime != "aoti") {
    return Invalid(description, ": the runtime is '", bundle.runtime, "', not 'aoti'");
  }
  if (!spec.cameras.empty() || spec.feature_size != spec.state_size()) {
    return Invalid(description,
                   ": the aoti runtime takes no cameras, and its features are the state");
  }
  NUDGE_ASSIGN_OR_RETURN(std::string path, bundle.RuntimeFile("package"));
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) {
    return Invalid(path, ": no such file; run nudge.export again");
  }
  try {
    NUDGE_RETURN_IF_ERROR(At(path, CheckMetadata(read_metadata(path), spec, host)));
  } catch (const std::exception& error) {
    return CannotLoad(path, error.what());
  }
  return path;
}

absl::Status CannotLoad(const std::string& path, const std::string& cause) {
  return Invalid(path, ": cannot load it (", cause.substr(0, cause.find('\n')),
                 "); run nudge.export again");
}

}  // namespace nudge
