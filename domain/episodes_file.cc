#include "domain/episodes_file.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "domain/file.h"
#include "domain/recording.h"
#include "domain/status_macros.h"
#include "domain/suggestion.h"
#include "domain/validation.h"
#include "nlohmann/json.hpp"

namespace nudge {
namespace {

struct Rows {
  std::int64_t begin;
  std::int64_t end;
};

// A misspelt tensor name would silently drop its labels, and a misspelt metadata key would skip its
// check. Libraries add metadata of their own, so an unknown key is refused only if it looks like a
// typing error.
absl::Status CheckKeys(const TensorFile& file) {
  const std::vector<std::string> tensors = {"state",   "action",       "episode",  "human",
                                            "control", "success",      "outcome",  "capture_ns",
                                            "reward",  "final_reward", "pictures", kJpegTensor};
  for (const std::string& name : file.Names()) {
    if (std::ranges::count(tensors, name) > 0) continue;
    return Invalid("unknown tensor ", nlohmann::json(name).dump(), Suggestion(name, tensors),
                   "; an episodes file has only ", absl::StrJoin(tensors, ", "));
  }
  const std::vector<std::string> keys = {"state_names", "action_names", "control_hz", "cameras"};
  for (const auto& [key, value] : file.metadata) {
    if (std::ranges::count(keys, key) > 0) continue;
    if (std::ranges::count(tensors, key) > 0) {
      return Invalid("'", key, "' must be a tensor, not metadata");
    }
    if (const std::string meant = Suggestion(key, keys); !meant.empty()) {
      return Invalid("unknown metadata ", nlohmann::json(key).dump(), meant);
    }
  }
  return absl::OkStatus();
}

absl::Status CheckNames(const TensorFile& file, const std::string& key,
                        const std::vector<std::string>& expected) {
  const auto found = file.metadata.find(key);
  if (found == file.metadata.end()) return absl::OkStatus();
  const nlohmann::json names = expected;
  if (nlohmann::json::parse(found->second, nullptr, false) == names) return absl::OkStatus();
  return Invalid(key, " is ", nlohmann::json(found->second).dump(), " but the policy has ",
                 names.dump(), ", as a JSON list in that order");
}

absl::StatusOr<double> ReadRate(const TensorFile& file, const PolicySpec& policy) {
  double hz = policy.control_hz;
  const auto found = file.metadata.find("control_hz");
  if (found != file.metadata.end() && !absl::SimpleAtod(found->second, &hz)) {
    return Invalid("control_hz is not a number");
  }
  NUDGE_RETURN_IF_ERROR(CheckRate(hz, policy));
  return hz;
}

absl::StatusOr<std::vector<std::int64_t>> ReadCodes(const TensorFile& file, const std::string& name,
                                                    std::int64_t count, int low, int high) {
  NUDGE_ASSIGN_OR_RETURN(auto codes, file.Integers(name, {count}));
  for (std::int64_t row = 0; row < count; ++row) {
    if (codes.values[row] < low || codes.values[row] > high) {
      return Invalid("tensor '", name, "' holds ", codes.values[row], " in row ", row,
                     "; values must be from ", low, " to ", high);
    }
  }
  return std::move(codes.values);
}

// Reads a label that a file may give in the tensor `codes`, in the boolean tensor `flag`, or in
// both. A true flag stands for the code 1, and a false one for the code `off`.
absl::StatusOr<std::vector<std::int64_t>> ReadLabel(const TensorFile& file,
                                                    const std::string& codes, int low, int high,
                                                    const std::string& flag, int off,
                                                    std::int64_t count) {
  std::vector<std::int64_t> flags;
  if (file.Has(flag) || !file.Has(codes)) {
    NUDGE_ASSIGN_OR_RETURN(flags, ReadCodes(file, flag, count, 0, 1));
  }
  if (!file.Has(codes)) {
    std::ranges::replace(flags, 0, off);
    return flags;
  }
  NUDGE_ASSIGN_OR_RETURN(auto values, ReadCodes(file, codes, count, low, high));
  for (std::size_t row = 0; row < flags.size(); ++row) {
    if (flags[row] == (values[row] == 1 ? 1 : 0)) continue;
    return Invalid("tensors '", flag, "' and '", codes, "' disagree in row ", row, ": ", flags[row],
                   " and ", values[row], "; correct one, or leave it out");
  }
  return values;
}

// By episode number, which is also the order of the per-episode tensors.
absl::StatusOr<std::map<std::int64_t, Rows>> FindEpisodes(std::span<const std::int64_t> numbers) {
  std::map<std::int64_t, Rows> episodes;
  for (std::int64_t row = 0; row < std::ssize(numbers); ++row) {
    Rows& rows = episodes.try_emplace(numbers[row], Rows{row, row}).first->second;
    if (rows.end != row) {
      return Invalid("episode ", numbers[row], " starts again in row ", row,
                     "; keep each episode's rows together");
    }
    ++rows.end;
  }
  return episodes;
}

// Zeros if the file does not have it.
absl::StatusOr<std::vector<float>> ReadOptional(const TensorFile& file, const std::string& name,
                                                std::int64_t count) {
  if (!file.Has(name)) return std::vector<float>(count);
  NUDGE_ASSIGN_OR_RETURN(auto array, file.Floats(name, {count}));
  return std::move(array.values);
}

}  // namespace

absl::StatusOr<std::vector<ImportedEpisode>> ReadEpisodes(const TensorFile& file,
                                                          const std::string& task,
                                                          const PolicySpec& policy) {
  NUDGE_RETURN_IF_ERROR(CheckKeys(file));
  NUDGE_RETURN_IF_ERROR(CheckNames(file, "state_names", policy.state_names));
  NUDGE_RETURN_IF_ERROR(CheckNames(file, "action_names", policy.action_names));
  NUDGE_ASSIGN_OR_RETURN(const double hz, ReadRate(file, policy));
  NUDGE_ASSIGN_OR_RETURN(const auto state, file.Floats("state", {kAnySize, policy.state_size()}));
  const std::int64_t count = state.shape[0];
  if (count == 0) return Invalid("the file holds no ticks");
  NUDGE_ASSIGN_OR_RETURN(const auto action, file.Floats("action", {count, policy.action_size()}));
  NUDGE_ASSIGN_OR_RETURN(const auto control, ReadLabel(file, "control", 0, 2, "human", 0, count));
  NUDGE_ASSIGN_OR_RETURN(const auto numbers, file.Integers("episode", {count}));
  NUDGE_ASSIGN_OR_RETURN(const auto episodes, FindEpisodes(numbers.values));
  std::vector<std::int64_t> outcomes(episodes.size(), static_cast<int>(Outcome::kAborted));
  if (HasOutcomes(file)) {
    NUDGE_ASSIGN_OR_RETURN(
        outcomes, ReadLabel(file, "outcome", 1, 4, "success", static_cast<int>(Outcome::kFailure),
                            std::ssize(episodes)));
  }

  NUDGE_ASSIGN_OR_RETURN(const auto rewards, ReadOptional(file, "reward", count));
  NUDGE_ASSIGN_OR_RETURN(const auto finals,
                         ReadOptional(file, "final_reward", std::ssize(episodes)));
  Array<std::int64_t> times;
  if (file.Has("capture_ns")) {
    NUDGE_ASSIGN_OR_RETURN(times, file.Integers("capture_ns", {count}));
  }

  PolicySpec blind = policy;
  blind.cameras.clear();
  std::vector<ImportedEpisode> read;
  std::map<std::string, std::pair<std::int64_t, Outcome>> seen;  // number and outcome, by id
  for (const auto& [number, rows] : episodes) {
    ImportedEpisode episode = {.end = {.length = rows.end - rows.begin,
                                       .outcome = static_cast<Outcome>(outcomes[read.size()])},
                               .first_row = rows.begin};
    if (file.Has("final_reward")) episode.end.reward = finals[read.size()];
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      const std::int64_t index = row - rows.begin;
      episode.ticks.push_back(
          {.index = index,
           .capture_ns = times.values.empty() ? static_cast<std::int64_t>(index * 1e9 / hz)
                                              : times.values[row],
           .control = static_cast<Control>(control[row]),
           .observation = {.state = {state.Row(row).begin(), state.Row(row).end()}},
           .action = {action.Row(row).begin(), action.Row(row).end()},
           .reward = rewards[row]});
    }
    const std::string& id = episode.end.episode = ContentId(task, episode.ticks);
    const auto& [twin, its_outcome] =
        seen.try_emplace(id, number, episode.end.outcome).first->second;
    if (its_outcome != episode.end.outcome) {
      return Invalid("episodes ", twin, " and ", number,
                     " have the same ticks but different outcomes");
    }
    for (Tick& tick : episode.ticks) {
      tick.episode = id;
      if (const absl::Status status = CheckTick(tick, blind); !status.ok()) {
        return At(absl::StrCat("row ", rows.begin + tick.index), status);
      }
    }
    NUDGE_RETURN_IF_ERROR(At(absl::StrCat("episode ", number), CheckRecord(episode.end, blind)));
    read.push_back(std::move(episode));
  }
  return read;
}

absl::StatusOr<StoredPictures> StoredPictures::Open(const TensorFile& file,
                                                    std::filesystem::path path,
                                                    const TensorFile::Bulk& jpegs) {
  StoredPictures stored;
  if (jpegs.size == 0 && !file.Has("pictures")) return stored;
  stored.path_ = std::move(path);
  stored.offset_ = jpegs.offset;
  try {
    nlohmann::json::parse(file.metadata.at("cameras")).get_to(stored.cameras_);
  } catch (const std::exception&) {
    return Invalid("a file with pictures needs the metadata `cameras`, a JSON list of names");
  }
  NUDGE_ASSIGN_OR_RETURN(const auto table, file.Integers("pictures", {kAnySize, 5}));
  for (std::int64_t i = 0; i < table.shape[0]; ++i) {
    const auto row = table.Row(i);
    const Picture picture = {row[0], row[1], row[2], row[3], row[4]};
    if (picture.camera < 0 || picture.camera >= std::ssize(stored.cameras_) || picture.begin < 0 ||
        picture.end < picture.begin || std::cmp_greater(picture.end, jpegs.size) ||
        std::cmp_greater(picture.end - picture.begin, kMaxImageBytes)) {
      return Invalid("row ", i,
                     " of tensor 'pictures' refers to a camera or a byte range that is not in the"
                     " file, or to a JPEG of over 2 MiB");
    }
    stored.pictures_.push_back(picture);
  }
  std::ranges::stable_sort(stored.pictures_, {}, &Picture::row);
  return stored;
}

absl::Status StoredPictures::Add(Tick& tick, std::int64_t row, const PolicySpec& policy,
                                 const Read& read) const {
  for (const Picture& picture : std::ranges::equal_range(pictures_, row, {}, &Picture::row)) {
    const std::string& camera = cameras_[picture.camera];
    if (picture.preview == 0 && std::ranges::count(policy.cameras, camera) == 0) continue;
    NUDGE_ASSIGN_OR_RETURN(std::string jpeg, read(picture));
    (picture.preview != 0 ? tick.previews : tick.observation.images)
        .push_back({camera, std::move(jpeg)});
  }
  return absl::OkStatus();
}

absl::Status StoredPictures::AddTo(Tick& tick, std::int64_t row, const PolicySpec& policy) const {
  return Add(tick, row, policy, [this](const Picture& picture) {
    return ReadPart(path_, offset_ + picture.begin, picture.end - picture.begin);
  });
}

void StoredPictures::AddStandIns(Tick& tick, std::int64_t row, const PolicySpec& policy) const {
  Add(tick, row, policy, [](const Picture&) { return "\xff\xd8"; }).IgnoreError();
}

}  // namespace nudge
