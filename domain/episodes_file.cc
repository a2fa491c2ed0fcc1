#include "domain/episodes_file.h"

#include <algorithm>
#include <map>

#include "absl/strings/numbers.h"
#include "domain/checksum.h"
#include "domain/status_macros.h"
#include "domain/validation.h"
#include "nlohmann/json.hpp"

namespace nudge {
namespace {

struct Rows {
  std::int64_t begin;
  std::int64_t end;
};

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

absl::StatusOr<std::vector<Outcome>> ReadOutcomes(const TensorFile& file, std::int64_t count) {
  std::vector<Outcome> outcomes(count, Outcome::kAborted);
  if (file.Has("outcome")) {
    NUDGE_ASSIGN_OR_RETURN(const auto codes, ReadCodes(file, "outcome", count, 1, 4));
    std::ranges::transform(codes, outcomes.begin(),
                           [](auto code) { return static_cast<Outcome>(code); });
  } else if (file.Has("success")) {
    NUDGE_ASSIGN_OR_RETURN(const auto codes, ReadCodes(file, "success", count, 0, 1));
    std::ranges::transform(codes, outcomes.begin(),
                           [](auto code) { return code ? Outcome::kSuccess : Outcome::kFailure; });
  }
  return outcomes;
}

}  // namespace

absl::StatusOr<std::vector<Record>> ReadEpisodes(const TensorFile& file, const std::string& task,
                                                 const PolicySpec& policy) {
  NUDGE_RETURN_IF_ERROR(CheckNames(file, "state_names", policy.state_names));
  NUDGE_RETURN_IF_ERROR(CheckNames(file, "action_names", policy.action_names));
  NUDGE_ASSIGN_OR_RETURN(const double hz, ReadRate(file, policy));
  NUDGE_ASSIGN_OR_RETURN(const auto state, file.Floats("state", {kAnySize, policy.state_size()}));
  const std::int64_t count = state.shape[0];
  if (count == 0) return Invalid("the file holds no ticks");
  NUDGE_ASSIGN_OR_RETURN(const auto action, file.Floats("action", {count, policy.action_size()}));
  NUDGE_ASSIGN_OR_RETURN(const auto control, file.Has("control")
                                                 ? ReadCodes(file, "control", count, 0, 2)
                                                 : ReadCodes(file, "human", count, 0, 1));
  NUDGE_ASSIGN_OR_RETURN(const auto numbers, file.Integers("episode", {count}));
  NUDGE_ASSIGN_OR_RETURN(const auto episodes, FindEpisodes(numbers.values));
  NUDGE_ASSIGN_OR_RETURN(const auto outcomes, ReadOutcomes(file, std::ssize(episodes)));

  std::vector<Record> records;
  records.reserve(count + episodes.size());
  auto outcome = outcomes.begin();
  for (const auto& [number, rows] : episodes) {
    Checksum content;
    content.Add(task);
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      content.Add(state.Row(row)).Add(action.Row(row)).Add(absl::StrCat(control[row]));
    }
    const std::string id = content.Finish().substr(0, kEpisodeIdLength);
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
    records.emplace_back(
        EpisodeEnd{.episode = id, .length = rows.end - rows.begin, .outcome = *outcome++});
  }
  return records;
}

std::vector<Recording> SplitAtGaps(std::vector<Tick> ticks, const EpisodeEnd& end) {
  std::vector<Recording> parts;
  std::int64_t next = -1;
  for (Tick& tick : ticks) {
    if (tick.index != next) parts.emplace_back();
    next = tick.index + 1;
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
