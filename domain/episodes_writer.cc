#include "domain/episodes_writer.h"

#include <algorithm>
#include <utility>

#include "domain/episodes_file.h"
#include "domain/status_macros.h"
#include "nlohmann/json.hpp"

namespace nudge {
namespace {

// Room in the header for the tensors and the cameras, which are known only at the end.
constexpr std::size_t kSpareHeaderBytes = 32 << 10;

// Each write waits for the one before it to reach the disk.
constexpr std::size_t kWriteBytes = 8 << 20;

// So that the tensors after the JPEGs are aligned for readers that map the file.
constexpr std::size_t kAlignment = 8;

}  // namespace

EpisodesWriter::EpisodesWriter(const std::filesystem::path& path, const PolicySpec& policy)
    : draft_(path, 0666), jpegs_{kJpegTensor} {
  if (!policy.action_names.empty()) {
    file_.metadata = {{"state_names", nlohmann::json(policy.state_names).dump()},
                      {"action_names", nlohmann::json(policy.action_names).dump()},
                      {"control_hz", nlohmann::json(policy.control_hz).dump()}};
  }
}

absl::Status EpisodesWriter::AddPictures(const std::vector<Image>& images, bool preview) {
  for (const auto& [camera, jpeg] : images) {
    if (jpegs_.offset == 0) {
      jpegs_.offset = file_.Serialize().size() + kSpareHeaderBytes;
      NUDGE_RETURN_IF_ERROR(draft_.Append(std::string(jpegs_.offset, ' ')));
    }
    const std::int64_t index = std::ranges::find(cameras_, camera) - cameras_.begin();
    if (index == std::ssize(cameras_)) cameras_.push_back(camera);
    const auto begin = static_cast<std::int64_t>(jpegs_.size + unwritten_.size());
    pictures_.insert(pictures_.end(),
                     {std::ssize(episode_), index, preview, begin, begin + std::ssize(jpeg)});
    unwritten_ += jpeg;
  }
  return absl::OkStatus();
}

absl::Status EpisodesWriter::WritePictures() {
  if (unwritten_.empty()) return draft_.status();
  jpegs_.size += unwritten_.size();
  return draft_.Append(std::exchange(unwritten_, {}));
}

absl::Status EpisodesWriter::Add(const Recording& recording) {
  for (const Tick& tick : recording.ticks) {
    NUDGE_RETURN_IF_ERROR(AddPictures(tick.observation.images, false));
    NUDGE_RETURN_IF_ERROR(AddPictures(tick.previews, true));
    if (unwritten_.size() > kWriteBytes) NUDGE_RETURN_IF_ERROR(WritePictures());
    state_.insert(state_.end(), tick.observation.state.begin(), tick.observation.state.end());
    action_.insert(action_.end(), tick.action.begin(), tick.action.end());
    reward_.push_back(tick.reward);
    capture_ns_.push_back(tick.capture_ns - recording.ticks.front().capture_ns);
    human_.push_back(tick.control == Control::kHuman);
    control_.push_back(static_cast<std::uint8_t>(tick.control));
    episode_.push_back(static_cast<std::int32_t>(outcome_.size()));
  }
  success_.push_back(recording.outcome == Outcome::kSuccess);
  outcome_.push_back(static_cast<std::uint8_t>(recording.outcome));
  final_reward_.push_back(recording.reward.value_or(success_.back()));
  has_final_rewards_ |= recording.reward.has_value();
  return draft_.status();
}

absl::Status EpisodesWriter::Finish() {
  const std::int64_t ticks = std::ssize(episode_), episodes = std::ssize(outcome_);
  file_.Put("state", {ticks, std::ssize(state_) / ticks}, state_);
  file_.Put("action", {ticks, std::ssize(action_) / ticks}, action_);
  file_.Put("capture_ns", {ticks}, capture_ns_);
  file_.Put("human", {ticks}, human_);
  file_.Put("control", {ticks}, control_);
  file_.Put("episode", {ticks}, episode_);
  file_.Put("success", {episodes}, success_);
  file_.Put("outcome", {episodes}, outcome_);
  if (std::ranges::any_of(reward_, std::identity())) file_.Put("reward", {ticks}, reward_);
  if (has_final_rewards_) file_.Put("final_reward", {episodes}, final_reward_);
  if (pictures_.empty()) {
    NUDGE_RETURN_IF_ERROR(draft_.Append(file_.Serialize()));
    return draft_.Finish();
  }
  file_.Put("pictures", {std::ssize(pictures_) / 5, 5}, pictures_);
  file_.metadata["cameras"] = nlohmann::json(cameras_).dump();
  unwritten_.append(-(jpegs_.size + unwritten_.size()) % kAlignment, '\0');
  NUDGE_RETURN_IF_ERROR(WritePictures());
  NUDGE_ASSIGN_OR_RETURN(const auto around, file_.SerializeAround(jpegs_));
  NUDGE_RETURN_IF_ERROR(draft_.Append(around.second));
  NUDGE_RETURN_IF_ERROR(draft_.ReplaceStart(around.first));
  return draft_.Finish();
}

}  // namespace nudge
