#include "sim/recording.h"

#include "sim/demonstrations.h"
#include "sim/scene.h"

namespace nudge::sim {

TensorFile RecordDemonstrations(int count) {
  std::vector<float> states;
  std::vector<float> actions;
  std::vector<std::int32_t> episodes;
  std::vector<std::uint8_t> successes;
  for (int seed = 0; seed < count; ++seed) {
    const Demonstration shown = Demonstrate(seed);
    for (const auto& row : shown.states) states.insert(states.end(), row.begin(), row.end());
    for (const auto& row : shown.actions) actions.insert(actions.end(), row.begin(), row.end());
    episodes.insert(episodes.end(), shown.states.size(), seed);
    successes.push_back(shown.success);
  }
  const std::int64_t ticks = std::ssize(episodes);
  TensorFile file;
  file.Put("state", {ticks, std::ssize(kStateNames)}, states);
  file.Put("action", {ticks, std::ssize(kActionNames)}, actions);
  file.Put("human", {ticks}, std::vector<std::uint8_t>(ticks, 1));
  file.Put("episode", {ticks}, episodes);
  file.Put("success", {count}, successes);
  return file;
}

}  // namespace nudge::sim
