#include "domain/tick.h"

#include <array>
#include <random>

#include "absl/strings/str_format.h"

namespace nudge {
namespace {

constexpr std::array kOutcomeNames = {"open", "success", "failure", "timeout", "aborted"};
constexpr std::size_t kRecordOverhead = 128;

}  // namespace

std::string OutcomeName(Outcome outcome) { return kOutcomeNames.at(static_cast<int>(outcome)); }

std::optional<Outcome> OutcomeNamed(const std::string& name) {
  for (std::size_t i = 1; i < kOutcomeNames.size(); ++i) {
    if (name == kOutcomeNames[i]) return static_cast<Outcome>(i);
  }
  return std::nullopt;
}

const std::string& EpisodeOf(const Record& record) {
  return std::visit([](const auto& part) -> const std::string& { return part.episode; }, record);
}

std::size_t SizeOf(const Record& record) {
  const Tick* tick = std::get_if<Tick>(&record);
  if (tick == nullptr) {
    return kRecordOverhead + sizeof(float) * std::get<EpisodeEnd>(record).features.size();
  }
  std::size_t floats = tick->observation.state.size() + tick->action.size();
  if (const auto& replan = tick->replan) {
    floats += replan->features.size() + replan->draw.size() + replan->noise.size();
  }
  std::size_t bytes = kRecordOverhead + sizeof(float) * floats;
  for (const Image& image : tick->observation.images) bytes += image.jpeg.size();
  for (const Image& image : tick->previews) bytes += image.jpeg.size();
  return bytes;
}

int RunLength(std::span<const Tick> ticks, int first, int limit) {
  int length = 1;
  for (; length < limit && first + length < std::ssize(ticks); ++length) {
    const Tick& next = ticks[first + length];
    if (next.control != ticks[first].control || next.index != ticks[first].index + length ||
        next.replan) {
      break;
    }
  }
  return length;
}

std::string RandomEpisodeId() {
  std::random_device device;
  return absl::StrFormat("%08x%08x%08x%08x", device(), device(), device(), device());
}

}  // namespace nudge
