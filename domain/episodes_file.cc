#include "domain/episodes_file.h"

#include <algorithm>
#include <map>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "domain/checksum.h"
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

// A misspelt tensor would drop its labels, and a misspelt key its check. Libraries add metadata of
// their own, so there only a near miss is refused.
absl::Status CheckKeys(const TensorFile& file) {
  const std::vector<std::string> tensors = {"state",   "action",  "episode", "human",
                                            "control", "success", "outcome"};
  for (const std::string& name : file.Names()) {
    if (std::ranges::count(tensors, name) > 0) continue;
    return Invalid("unknown tensor ", nlohmann::json(name).dump(), Suggestion(name, tensors),
                   "; an episodes file has only ", absl::StrJoin(tensors, ", "));
  }
  const std::vector<std::string> keys = {"state_names", "action_names", "control_hz"};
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

// Reads a label that a file may give as `codes`, as a `flag` that says whether its code is 1, or
// as both. A flag that is off stands for the code `off`.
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

}  // namespace

absl::StatusOr<std::vector<Record>> ReadEpisodes(const TensorFile& file, const std::string& task,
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

  std::vector<Record> records;
  records.reserve(count + episodes.size());
  std::map<std::string, std::pair<std::int64_t, std::int64_t>> seen;  // number and outcome, by id
  auto outcome = outcomes.begin();
  for (const auto& [number, rows] : episodes) {
    Checksum content;
    content.Add(task);
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      content.Add(state.Row(row)).Add(action.Row(row)).Add(absl::StrCat(control[row]));
    }
    const std::string id = content.Finish().substr(0, kEpisodeIdLength);
    const auto& [twin, its_outcome] = seen.try_emplace(id, number, *outcome).first->second;
    if (its_outcome != *outcome) {
      return Invalid("episodes ", twin, " and ", number,
                     " have the same ticks but different outcomes");
    }
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      const std::int64_t index = row - rows.begin;
      records.emplace_back(
          Tick{.episode = id,
               .index = index,
               .capture_ns = static_cast<std::int64_t>(index * 1e9 / hz),
               .control = static_cast<Control>(control[row]),
               .observation = {.state = {state.Row(row).begin(), state.Row(row).end()}},
               .action = {action.Row(row).begin(), action.Row(row).end()}});
      if (const absl::Status status = CheckRecord(records.back(), policy); !status.ok()) {
        return At(absl::StrCat("row ", row), status);
      }
    }
    records.emplace_back(EpisodeEnd{.episode = id,
                                    .length = rows.end - rows.begin,
                                    .outcome = static_cast<Outcome>(*outcome++)});
  }
  return records;
}

std::vector<Recording> SplitAtGaps(std::vector<Tick> ticks, const EpisodeEnd& end) {
  std::vector<Recording> parts;
  std::int64_t next = -1;
  for (Tick& tick : ticks) {
    if (tick.index != next) parts.emplace_back();
    next = tick.index + 1;
    if (tick.unusable) tick.control = Control::kNeither;  // no file has a place for that flag
    parts.back().ticks.push_back(std::move(tick));
  }
  if (next == end.length && end.outcome != Outcome::kOpen) parts.back().outcome = end.outcome;
  return parts;
}

void EpisodesWriter::Add(const Recording& recording) {
  for (const Tick& tick : recording.ticks) {
    state_.insert(state_.end(), tick.observation.state.begin(), tick.observation.state.end());
    action_.insert(action_.end(), tick.action.begin(), tick.action.end());
    human_.push_back(tick.control == Control::kHuman);
    control_.push_back(static_cast<std::uint8_t>(tick.control));
    episode_.push_back(static_cast<std::int32_t>(outcome_.size()));
  }
  success_.push_back(recording.outcome == Outcome::kSuccess);
  outcome_.push_back(static_cast<std::uint8_t>(recording.outcome));
}

TensorFile EpisodesWriter::Finish(const PolicySpec& policy) const {
  const std::int64_t ticks = std::ssize(episode_), episodes = std::ssize(outcome_);
  TensorFile file;
  file.Put("state", {ticks, policy.state_size()}, state_);
  file.Put("action", {ticks, policy.action_size()}, action_);
  file.Put("human", {ticks}, human_);
  file.Put("control", {ticks}, control_);
  file.Put("episode", {ticks}, episode_);
  file.Put("success", {episodes}, success_);
  file.Put("outcome", {episodes}, outcome_);
  file.metadata = {{"state_names", nlohmann::json(policy.state_names).dump()},
                   {"action_names", nlohmann::json(policy.action_names).dump()},
                   {"control_hz", nlohmann::json(policy.control_hz).dump()}};
  return file;
}

}  // namespace nudge
