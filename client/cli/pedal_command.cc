#include "client/cli/pedal_command.h"

#include <algorithm>
#include <array>
#include <thread>

#include "absl/strings/str_cat.h"
#include "client/cli/table.h"
#include "nlohmann/json.hpp"

namespace nudge::cli {
namespace {

constexpr std::array kControlNames = {"policy", "human", "neither"};

}  // namespace

Output Show(const std::vector<InputDevice>& devices) {
  Table rows = {{"DEVICE", "ID", "NAME", "", ""}};
  nlohmann::json list = nlohmann::json::array();
  for (const InputDevice& device : devices) {
    rows.push_back({device.path.string(), device.id, device.name,
                    device.foot_switch ? "foot switch" : "",
                    device.readable ? "" : "no permission"});
    list.push_back({{"path", device.path.string()},
                    {"id", device.id},
                    {"name", device.name},
                    {"foot_switch", device.foot_switch},
                    {"readable", device.readable}});
  }
  return {devices.empty() ? "no input device has keys\n" : Align(rows), JsonLine(list)};
}

void WatchPedal(const PedalOptions& options, bool json, std::ostream& out) {
  Pedal pedal(options);
  if (!json) out << "watching " << pedal.path().string() << "; Ctrl-C stops\n";
  std::string shown;
  for (bool quit = false; !quit; std::this_thread::sleep_for(Pedal::kDebounce / 5)) {
    const PedalReading reading = pedal.Read();
    for (const int code : reading.presses) {
      const auto key = pedal.keys().find(code);
      const std::string role = key == pedal.keys().end() ? "unmapped" : RoleName(key->second);
      out << (json ? JsonLine({{"key", KeyName(code)}, {"role", role}})
                   : absl::StrCat("key ", KeyName(code), ": ", role, "\n"));
    }
    const char* control = kControlNames.at(static_cast<std::size_t>(reading.control));
    const std::string state =
        json ? JsonLine({{"control", control}, {"problem", reading.problem}})
             : absl::StrCat("control: ", control, reading.problem.empty() ? "" : "; ",
                            reading.problem, "\n");
    if (state != shown) out << (shown = state);
    out.flush();
    quit = std::ranges::count(reading.marks, KeyRole::kQuit) > 0;
  }
}

}  // namespace nudge::cli
