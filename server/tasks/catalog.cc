#include "server/tasks/catalog.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "domain/status_macros.h"
#include "domain/suggestion.h"
#include "policy/aoti/runtime.h"
#include "policy/mlp_runtime.h"

namespace nudge {

absl::StatusOr<Policy> LoadPolicy(const std::filesystem::path& folder, const std::string& device,
                                  const WorkerOptions& workers) {
  NUDGE_ASSIGN_OR_RETURN(Bundle bundle, Bundle::Read(folder));
  if (bundle.runtime == "mlp") return LoadMlpPolicy(std::move(bundle));
  if (bundle.runtime == "aoti") return LoadAotiPolicy(std::move(bundle), device);
  if (bundle.runtime == "worker") return LoadWorkerPolicy(std::move(bundle), workers);
  return Invalid(folder.string(), ": unknown runtime '", bundle.runtime,
                 "'; this server has mlp, aoti and worker");
}

absl::StatusOr<Catalog> Catalog::Load(const std::vector<std::filesystem::path>& folders,
                                      const std::string& device, const WorkerOptions& workers) {
  NUDGE_RETURN_IF_ERROR(CheckDevice(device));
  Catalog catalog;
  for (const auto& folder : folders) {
    NUDGE_ASSIGN_OR_RETURN(Policy policy, LoadPolicy(folder, device, workers));
    if (catalog.Named(policy.spec().name).ok()) {
      return Invalid("two bundles are named '", policy.spec().name, "'; give only one of them");
    }
    catalog.policies_.push_back(std::move(policy));
  }
  const auto remote = [](const Policy& policy) { return policy.bundle().runtime == "worker"; };
  if (!workers.addresses.empty() && std::ranges::none_of(catalog.policies_, remote)) {
    return Invalid("--worker is given, but no bundle has the runtime 'worker'");
  }
  return catalog;
}

absl::StatusOr<const Policy*> Catalog::Named(const std::string& name) const {
  std::vector<std::string> names;
  for (const Policy& policy : policies_) {
    if (policy.spec().name == name) return &policy;
    names.push_back(policy.spec().name);
  }
  return absl::NotFoundError(absl::StrCat(
      name.empty() ? "a new task needs --policy"
                   : absl::StrCat("unknown policy '", name, "'", Suggestion(name, names)),
      "; this server has: ", names.empty() ? "none" : absl::StrJoin(names, ", ")));
}

const Policy* Catalog::WithFingerprint(const std::string& fingerprint) const {
  for (const Policy& policy : policies_) {
    if (policy.spec().fingerprint == fingerprint) return &policy;
  }
  return nullptr;
}

}  // namespace nudge
