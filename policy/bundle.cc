#include "policy/bundle.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "domain/checksum.h"
#include "domain/file.h"
#include "domain/status_macros.h"
#include "domain/validation.h"
#include "policy/json_section.h"

namespace nudge {
namespace {

using json_section::Refuse;
using json_section::Section;
using nlohmann::json;

constexpr int kFormat = 1;
constexpr int kMaxDepth = 8;
constexpr int kMaxRows = 1024;
constexpr int kMaxWidth = 1024;
constexpr int kMaxFeatures = 65536;
constexpr int kMaxCameras = 8;
constexpr int kMaxSteps = 1000;
constexpr int kMaxHistory = 15;

PolicySpec ReadSpec(Section& root) {
  PolicySpec spec;
  spec.name = root.Text("name");
  spec.state_names = root.Names("state_names", 1, kMaxFeatures);
  spec.action_names = root.Names("action_names", 1, kMaxWidth);
  if (root.Has("cameras")) spec.cameras = root.Names("cameras", 0, kMaxCameras);
  spec.control_hz = root.Get<double>("control_hz", "a number");
  if (!(spec.control_hz >= 0.01 && spec.control_hz <= 1e4)) {
    Refuse("'control_hz' must be from 0.01 to 10000");
  }
  spec.horizon = root.Count("horizon", 1, kMaxRows);
  if (root.Has("history")) spec.history = root.Count("history", 0, kMaxHistory);
  if (root.Has("first_row")) spec.first_row = root.Count("first_row", 0, spec.horizon - 1);
  if (root.Has("unused_rows")) {
    spec.unused_rows = root.Count("unused_rows", 0, spec.chunk_rows() - 1);
  }
  spec.execute = root.Count("execute", 1, spec.chunk_rows());
  spec.noise_width = root.Has("noise_width")
                         ? root.Count("noise_width", spec.action_size(), kMaxWidth)
                         : spec.action_size();
  spec.feature_size =
      root.Has("feature_size") ? root.Count("feature_size", 1, kMaxFeatures) : spec.state_size();
  return spec;
}

Sampler ReadSampler(Section section) {
  const std::string method = section.Text("method");
  if (method != "euler" && method != "midpoint") {
    Refuse("'sampler.method' must be euler or midpoint, not '", method, "'");
  }
  const Sampler sampler = {
      .method = method == "euler" ? Sampler::Method::kEuler : Sampler::Method::kMidpoint,
      .steps = section.Count("steps", 1, kMaxSteps),
      .t_noise = section.Get<double>("t_noise", "a number"),
      .t_action = section.Get<double>("t_action", "a number")};
  if (sampler.t_noise == sampler.t_action) Refuse("'t_noise' and 't_action' must differ");
  section.RefuseUnread();
  return sampler;
}

int IndexOf(const std::vector<std::string>& names, const std::string& name, const char* list) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    Refuse("'relative' uses '", absl::Utf8SafeCEscape(name), "', which is not in ", list);
  }
  return static_cast<int>(found - names.begin());
}

void ReadScaling(Section scaling, const PolicySpec& spec, ActionCoding& coding) {
  const int size = spec.action_size();
  const bool by_row = scaling.HasRows("scale");
  if (by_row) {
    coding.row_offset = scaling.Rows("offset", spec.chunk_rows(), size);
    coding.row_scale = scaling.Rows("scale", spec.chunk_rows(), size);
    std::ranges::fill(coding.scale, 0);
    for (std::size_t i = 0; i < coding.row_scale.size(); ++i) {
      coding.offset[i % size] += coding.row_offset[i] / static_cast<float>(spec.chunk_rows());
      coding.scale[i % size] = std::max(coding.scale[i % size], coding.row_scale[i]);
    }
  } else {
    coding.offset = scaling.Numbers("offset", size);
    coding.scale = scaling.Numbers("scale", size);
  }
  if (std::ranges::min(by_row ? coding.row_scale : coding.scale) <= 0) {
    Refuse("'scaling.scale' must be above zero");
  }
  if (scaling.Has("clip")) coding.clip = scaling.Get<float>("clip", "a number");
  if (!(coding.clip > 0)) Refuse("'scaling.clip' must be above zero");
  scaling.RefuseUnread();
}

ActionCoding ReadCoding(Section& root, const PolicySpec& spec) {
  const int size = spec.action_size();
  ActionCoding coding = {std::vector(size, ActionCoding::kAbsolute), std::vector(size, 0.0f),
                         std::vector(size, 1.0f)};
  if (root.Has("scaling")) ReadScaling(root.Child("scaling"), spec, coding);
  if (root.Has("relative")) {
    for (const auto& [action, state] : root.Get<std::map<std::string, std::string>>(
             "relative", "an object from action names to state names")) {
      coding.relative_to[IndexOf(spec.action_names, action, "action_names")] =
          IndexOf(spec.state_names, state, "state_names");
    }
  }
  return coding;
}

ValueRange ReadRange(Section section, int size) {
  ValueRange range = {section.Numbers("low", size), section.Numbers("high", size)};
  if (!std::ranges::equal(range.low, range.high, std::less_equal())) {
    Refuse("'", section.Path("low"), "' must not exceed '", section.Path("high"), "'");
  }
  section.RefuseUnread();
  return range;
}

void ReadTrainingRange(Section section, Bundle& bundle) {
  if (section.Has("state")) {
    bundle.state_range = ReadRange(section.Child("state"), bundle.spec.state_size());
  }
  if (section.Has("action")) {
    bundle.action_range = ReadRange(section.Child("action"), bundle.spec.action_size());
  }
  section.RefuseUnread();
}

// By LeRobot's naming conventions. Empty unless every name follows them.
std::vector<ActionKind> KindsByName(const std::vector<std::string>& names) {
  std::vector<ActionKind> kinds;
  for (const std::string& name : names) {
    if (name.ends_with(".pos")) {
      kinds.push_back(ActionKind::kPosition);
    } else if (name.ends_with(".vel") || name.ends_with("_velocity") || name.ends_with(".torque") ||
               name.starts_with("delta_")) {
      kinds.push_back(ActionKind::kDelta);
    } else {
      return {};
    }
  }
  return kinds;
}

void ReadActionRanges(Section& root, Bundle& bundle) {
  const int size = bundle.spec.action_size();
  bundle.action_kinds = KindsByName(bundle.spec.action_names);
  if (root.Has("action_kinds")) {
    const absl::Status set =
        bundle.SetActionKinds(root.Get<std::vector<std::string>>("action_kinds", "a list"));
    if (!set.ok()) Refuse(set.message());
  }
  if (root.Has("limits")) {
    ValueRange limits = ReadRange(root.Child("limits"), size);
    bundle.action_low = std::move(limits.low);
    bundle.action_high = std::move(limits.high);
  }
}

void ReadDescription(const json& description, Bundle& bundle) {
  Section root(description, "");
  if (const auto format = root.Get<double>("format", "a number"); format != kFormat) {
    Refuse("it has format ", format, " but this nudge reads format ", kFormat, "; upgrade nudge");
  }
  bundle.spec = ReadSpec(root);
  bundle.runtime = root.Text("runtime");
  if (root.Has(bundle.runtime)) {
    bundle.runtime_settings =
        root.Get<std::map<std::string, std::string>>(bundle.runtime, "an object of strings");
  }
  bundle.sampler = ReadSampler(root.Child("sampler"));
  bundle.coding = ReadCoding(root, bundle.spec);
  const PolicySpec& spec = bundle.spec;
  if (bundle.runtime != "worker" && (spec.history > 0 || spec.chunk_rows() < spec.horizon)) {
    Refuse("'history', 'first_row' and 'unused_rows' need the runtime 'worker'");
  }
  ReadActionRanges(root, bundle);
  if (root.Has("training_range")) ReadTrainingRange(root.Child("training_range"), bundle);
  if (root.Has("needs_instruction")) {
    bundle.needs_instruction = root.Get<bool>("needs_instruction", "true or false");
  }
  if (root.Has("tolerance")) bundle.tolerance = root.Get<float>("tolerance", "a number");
  if (!(bundle.tolerance > 0 && bundle.tolerance <= 0.1f)) {
    Refuse("'tolerance' must be above 0 and at most 0.1");
  }
  root.RefuseUnread();
}

}  // namespace

absl::StatusOr<Bundle> Bundle::Read(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / "policy.json";
  NUDGE_ASSIGN_OR_RETURN(const std::string text, At("not a policy bundle", ReadTextFile(path)));
  Bundle bundle{.folder = folder};
  json description;
  try {
    description = json::parse(text, [](int depth, json::parse_event_t, json& value) {
      if (value.is_number()) value = value.get<double>();  // so that 1 and 1.0 are one policy
      if (depth > kMaxDepth) Refuse("it is nested deeper than ", kMaxDepth);
      return true;
    });
    ReadDescription(description, bundle);
  } catch (const std::exception& error) {
    return Invalid(path.string(), ": ", error.what());
  }
  NUDGE_ASSIGN_OR_RETURN(bundle.check, TensorFile::Read(folder / "check.safetensors"));
  // It is left out of the fingerprint, so that existing tasks still match a bundle that gains it.
  description.erase("training_range");
  // The checksum is of the parsed content, so that line endings and the order of keys do not
  // matter.
  bundle.spec.fingerprint =
      Checksum().Add(description.dump()).Add(bundle.check.ContentChecksum()).Finish();
  return bundle;
}

absl::Status Bundle::SetActionKinds(const std::vector<std::string>& kinds) {
  const std::size_t size = spec.action_names.size();
  if (kinds.size() != 1 && kinds.size() != size) {
    return Invalid("'action_kinds' needs ", size, " entries, or one for all the actions");
  }
  std::vector<ActionKind> read;
  for (std::size_t i = 0; i < size; ++i) {
    const std::string& kind = kinds[i % kinds.size()];
    if (kind != "position" && kind != "delta") {
      return Invalid("each of 'action_kinds' must be position or delta");
    }
    read.push_back(kind == "delta" ? ActionKind::kDelta : ActionKind::kPosition);
  }
  action_kinds = std::move(read);
  return absl::OkStatus();
}

absl::Status Bundle::CheckInstruction(const std::string& instruction) const {
  if (!needs_instruction || instruction.find_first_not_of(' ') != std::string::npos) {
    return absl::OkStatus();
  }
  return Invalid("policy '", spec.name, "' needs an instruction; give the task one with ",
                 "`nudge session start --instruction`");
}

absl::StatusOr<std::filesystem::path> Bundle::RuntimeFile(const std::string& key) const {
  const auto found = runtime_settings.find(key);
  if (found == runtime_settings.end() || found->second.find('/') != std::string::npos) {
    return Invalid((folder / "policy.json").string(), ": '", runtime, ".", key,
                   "' must name a file in the bundle's folder");
  }
  return folder / found->second;
}

}  // namespace nudge
