// A bundle's three files, through the mlp runtime. A policy that loads must plan and invert
// within its own shapes, or say why not.
#include <algorithm>
#include <cmath>
#include <fstream>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "domain/file.h"
#include "domain/status_macros.h"
#include "policy/mlp_runtime.h"
#include "tests/fuzz/loose_tensors.h"
#include "tests/fuzz/target.h"
#include "tests/support/fixtures.h"

namespace nudge::fuzz {
namespace {

constexpr std::string_view kNextFile = "\n--file--\n";

// A bundle may ask for a thousand, which is slow and reaches no other code.
constexpr int kMaxSteps = 20;

std::string Packed(const std::filesystem::path& folder) {
  return absl::StrJoin({ReadFile(folder / "policy.json").value(),
                        Loosen(ReadFile(folder / "check.safetensors").value()),
                        Loosen(ReadFile(folder / "weights.safetensors").value())},
                       kNextFile);
}

std::vector<std::string> BundleSeeds() {
  const test::TempFolder temporary;
  const std::filesystem::path folder = temporary / "bundle";
  test::WriteLinearBundle(folder);
  const std::string plain = Packed(folder);
  test::Edit(folder / "policy.json", R"("format": 1,)", R"("format": 1, "cameras": [],
    "noise_width": 2, "feature_size": 2, "needs_instruction": false, "tolerance": 0.1,
    "scaling": {"offset": [0, 0], "scale": [1, 1]}, "relative": {},
    "action_kinds": ["delta", "position"], "limits": {"low": [-1, -1], "high": [1, 1]},)");
  return {plain, Packed(folder)};
}

absl::Status Use(const Policy& policy) {
  const PolicySpec& spec = policy.spec();
  const Observation observation = {std::vector(spec.state_size(), 0.5f)};
  const auto choose = [&](auto /*features*/) { return std::vector(spec.noise_size(), 1.f); };
  NUDGE_ASSIGN_OR_RETURN(const Plan plan, policy.MakePlan(observation, "go", choose));
  Require(std::ssize(plan.chunk) == spec.chunk_size());
  Require(std::ranges::all_of(plan.chunk, [](float value) { return std::isfinite(value); }));
  const Demonstrated window = {observation, plan.chunk};
  NUDGE_ASSIGN_OR_RETURN(const auto inverted, policy.Invert({&window, 1}, "go"));
  Require(inverted.size() == 1 && std::ssize(inverted[0].noise) == spec.noise_size());
  Require(
      std::ranges::all_of(inverted[0].noise, [](float x) { return std::abs(x) <= kNoiseBound; }));
  return absl::OkStatus();
}

absl::Status RunBundle(std::string_view input) {
  static const test::TempFolder folder;
  std::vector<std::string_view> files = absl::StrSplit(input, kNextFile);
  files.resize(3);
  std::ofstream(folder / "policy.json") << files[0];
  std::ofstream(folder / "check.safetensors") << Tighten(files[1]);
  std::ofstream(folder / "weights.safetensors") << Tighten(files[2]);
  NUDGE_ASSIGN_OR_RETURN(Bundle bundle, Bundle::Read(folder / ""));
  if (bundle.sampler.steps > kMaxSteps) return Invalid("too many steps to try");
  NUDGE_ASSIGN_OR_RETURN(const Policy policy, LoadMlpPolicy(std::move(bundle)));
  return Use(policy);
}

}  // namespace

const Target kBundle = {"bundle", BundleSeeds, RunBundle};

}  // namespace nudge::fuzz
