#include "tests/support/fixtures.h"

#include "absl/strings/substitute.h"
#include "domain/file.h"
#include "policy/mlp_runtime.h"

namespace nudge::test {

TempFolder::TempFolder()
    : path_(std::filesystem::temp_directory_path() / ("nudge-test-" + RandomEpisodeId())) {
  std::filesystem::create_directories(path_);
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

void WriteLinearBundle(const std::filesystem::path& folder, const std::string& name) {
  std::filesystem::create_directories(folder);
  ASSERT_OK(WriteFile(folder / "policy.json", absl::Substitute(R"({
    "format": 1, "name": "$0", "runtime": "mlp", "horizon": 4, "execute": 2, "control_hz": 10,
    "state_names": ["x", "y"], "action_names": ["dx", "dy"],
    "sampler": {"method": "euler", "steps": 10, "t_noise": 0, "t_action": 1},
    "mlp": {"weights": "weights.safetensors", "activation": "relu"}})",
                                                               name)));
  constexpr int kOutputs = 8;
  constexpr int kInputs = kOutputs + 2 + 1;
  std::vector<float> weight(kOutputs * kInputs);
  const std::vector<float> state = {0.5f, -1};
  std::vector<float> noise;
  std::vector<float> actions;
  for (int i = 0; i < kOutputs; ++i) {
    weight[i * kInputs + i] = -1;
    weight[i * kInputs + kOutputs + i % 2] = 1;
    noise.push_back(0.5f * static_cast<float>(i - 4));
    actions.push_back(kKept * noise[i] + (1 - kKept) * state[i % 2]);
  }
  TensorFile weights;
  weights.Put("layers.0.weight", {kOutputs, kInputs}, weight);
  weights.Put("layers.0.bias", {kOutputs}, std::vector<float>(kOutputs));
  ASSERT_OK(weights.Write(folder / "weights.safetensors"));
  TensorFile check;
  check.Put("state", {1, 2}, state);
  check.Put("noise", {1, 4, 2}, noise);
  check.Put("actions", {1, 4, 2}, actions);
  ASSERT_OK(check.Write(folder / "check.safetensors"));
}

Policy LinearPolicy() {
  const TempFolder folder;
  WriteLinearBundle(folder / "linear");
  return LoadMlpPolicy(Bundle::Read(folder / "linear").value()).value();
}

void Edit(const std::filesystem::path& file, const std::string& from, const std::string& to) {
  std::string text = ReadFile(file).value();
  ASSERT_OK(WriteFile(file, text.replace(text.find(from), from.size(), to)));
}

std::vector<Tick> Ticks(const std::string& script, const std::string& episode) {
  std::vector<Tick> ticks;
  for (std::int64_t i = 0; i < std::ssize(script); ++i) {
    if (script[i] == '_') continue;
    const std::vector<float> values = {static_cast<float>(i), 0};
    Tick& tick = ticks.emplace_back(Tick{.episode = episode,
                                         .index = i,
                                         .capture_ns = i * kTickNs,
                                         .observation = {.state = values},
                                         .action = values});
    if (script[i] == 'h') tick.control = Control::kHuman;
    if (script[i] == 'n') tick.control = Control::kNeither;
    if (script[i] == 'R') {
      tick.replan = {i, values, std::vector(8, 0.5f), std::vector(8, 0.25f), std::string(64, 'f')};
    }
  }
  return ticks;
}

std::vector<Record> Records(const std::string& script, Outcome outcome,
                            const std::string& episode) {
  const std::vector<Tick> ticks = Ticks(script, episode);
  std::vector<Record> records(ticks.begin(), ticks.end());
  records.emplace_back(
      EpisodeEnd{.episode = episode, .length = std::ssize(script), .outcome = outcome});
  return records;
}

}  // namespace nudge::test
