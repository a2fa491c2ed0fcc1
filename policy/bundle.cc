#include "policy/bundle.h"

#include <algorithm>
#include <set>
#include <stdexcept>

#include "absl/strings/escaping.h"
#include "domain/checksum.h"
#include "domain/file.h"
#include "domain/status_macros.h"
#include "domain/validation.h"
#include "nlohmann/json.hpp"

namespace nudge {
namespace {

using nlohmann::json;

constexpr int kFormat = 1;
constexpr int kMaxDepth = 8;
constexpr int kMaxRows = 1024;
constexpr int kMaxWidth = 1024;
constexpr int kMaxFeatures = 65536;
constexpr int kMaxCameras = 8;
constexpr int kMaxSteps = 1000;

// Thrown and caught within this file, beside the JSON library's own exceptions.
template <typename... Parts>
[[noreturn]] void Refuse(const Parts&... parts) {
  throw std::invalid_argument(absl::StrCat(parts...));
}

// A JSON object that remembers which keys were read, so that a misspelt one is noticed.
class Section {
 public:
  Section(const json& object, std::string path) : object_(object), path_(std::move(path)) {
    if (!object.is_object()) Refuse(path_.empty() ? "the file" : path_, " must be a JSON object");
  }

  bool Has(const std::string& key) const { return object_.contains(key); }

  std::string Path(const std::string& key) const { return path_.empty() ? key : path_ + "." + key; }

  template <typename T>
  T Get(const std::string& key, const char* kind) {
    try {
      return Find(key).get<T>();
    } catch (const json::type_error&) {
      Refuse("'", Path(key), "' must be ", kind);
    }
  }

  std::string Text(const std::string& key) {
    return Checked(key, Get<std::string>(key, "a string"));
  }

  int Count(const std::string& key, int low, int high) {
    const auto value = Get<double>(key, "a number");
    if (!(value >= low && value <= high) || value != static_cast<int>(value)) {
      Refuse("'", Path(key), "' must be a whole number from ", low, " to ", high);
    }
    return static_cast<int>(value);
  }

  std::vector<std::string> Names(const std::string& key, std::size_t low, std::size_t high) {
    const auto names = Get<std::vector<std::string>>(key, "a list of names");
    if (names.size() < low || names.size() > high) {
      Refuse("'", Path(key), "' must hold from ", low, " to ", high, " names");
    }
    std::set<std::string> seen;
    for (const std::string& name : names) {
      if (!seen.insert(Checked(key, name)).second) Refuse("'", key, "' has '", name, "' twice");
    }
    return names;
  }

  std::vector<float> Numbers(const std::string& key, int size) {
    auto numbers = Get<std::vector<float>>(key, "a list of numbers");
    Require(CheckValues(absl::StrCat("'", Path(key), "'"), numbers, size));
    return numbers;
  }

  Section Child(const std::string& key) { return {Find(key), Path(key)}; }

  void RefuseUnread() const {
    for (const auto& [key, value] : object_.items()) {
      if (!read_.contains(key)) Refuse("unknown key '", absl::Utf8SafeCEscape(Path(key)), "'");
    }
  }

 private:
  static void Require(const absl::Status& status) {
    if (!status.ok()) Refuse(status.message());
  }

  std::string Checked(const std::string& key, const std::string& name) const {
    Require(CheckName(absl::StrCat("'", Path(key), "'"), name));
    return name;
  }

  const json& Find(const std::string& key) {
    if (!Has(key)) Refuse("'", Path(key), "' is missing");
    read_.insert(key);
    return object_[key];
  }

  const json& object_;
  std::string path_;
  std::set<std::string> read_;
};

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
  spec.execute = root.Count("execute", 1, spec.horizon);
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

ActionCoding ReadCoding(Section& root, const PolicySpec& spec) {
  const int size = spec.action_size();
  ActionCoding coding = {std::vector(size, ActionCoding::kAbsolute), std::vector(size, 0.0f),
                         std::vector(size, 1.0f)};
  if (root.Has("scaling")) {
    Section scaling = root.Child("scaling");
    coding.offset = scaling.Numbers("offset", size);
    coding.scale = scaling.Numbers("scale", size);
    if (std::ranges::min(coding.scale) <= 0) Refuse("'scaling.scale' must be above zero");
    scaling.RefuseUnread();
  }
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

void ReadActionRanges(Section& root, Bundle& bundle) {
  const int size = bundle.spec.action_size();
  if (root.Has("action_kinds")) {
    for (const auto& kind : root.Get<std::vector<std::string>>("action_kinds", "a list")) {
      if (kind != "position" && kind != "delta") Refuse("an action kind is position or delta");
      bundle.action_kinds.push_back(kind == "delta" ? ActionKind::kDelta : ActionKind::kPosition);
    }
    if (std::ssize(bundle.action_kinds) != size) Refuse("'action_kinds' needs ", size, " entries");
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
  description.erase("training_range");  // so that adding it to a bundle strands no task
  // Of the parsed content, so that line endings and the order of keys do not matter.
  bundle.spec.fingerprint =
      Checksum().Add(description.dump()).Add(bundle.check.ContentChecksum()).Finish();
  return bundle;
}

absl::Status Bundle::CheckInstruction(const std::string& instruction) const {
  if (!needs_instruction || instruction.find_first_not_of(' ') != std::string::npos) {
    return absl::OkStatus();
  }
  return Invalid("policy '", spec.name, "' needs an instruction; a task gets its own from ",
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
