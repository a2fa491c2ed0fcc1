#include "client/rig/input_devices.h"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <sstream>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"

namespace nudge {
namespace {

using Word = unsigned long;  // the kernel's unit of a bitmap
constexpr std::size_t kWordBits = 8 * sizeof(Word);

// Switches whose name does not always say what they are. deploy/70-nudge-pedal.rules has the same.
constexpr std::array kFootSwitches = {"0c45:7403", "0c45:7404", "1a86:e026",
                                      "3553:b001", "413d:2107", "05f3:00ff"};

std::string FirstLine(const std::filesystem::path& file) {
  std::string line;
  std::ifstream stream(file);
  std::getline(stream, line);
  std::erase_if(line, [](char c) { return absl::ascii_iscntrl(c); });
  return line;
}

// Hexadecimal words, the most significant first.
KeySet ParseKeys(const std::string& text) {
  KeySet keys;
  std::istringstream words(text);
  for (Word word = 0; words >> std::hex >> word;) keys = (keys << kWordBits) | KeySet(word);
  return keys;
}

bool IsFifo(int descriptor) {
  struct stat status = {};
  return fstat(descriptor, &status) == 0 && S_ISFIFO(status.st_mode);
}

}  // namespace

std::vector<InputDevice> InputSystem::List() const {
  std::vector<InputDevice> devices;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(root_ / "sys/class/input", absent)) {
    if (!entry.path().filename().string().starts_with("event")) continue;
    const std::filesystem::path about = entry.path() / "device";
    InputDevice device = {
        .path = root_ / "dev/input" / entry.path().filename(),
        .name = FirstLine(about / "name"),
        .id = FirstLine(about / "id/vendor") + ":" + FirstLine(about / "id/product"),
        .keys = ParseKeys(FirstLine(about / "capabilities/key"))};
    const std::string name = absl::AsciiStrToLower(device.name);
    device.foot_switch = absl::StrContains(name, "foot") || absl::StrContains(name, "pedal") ||
                         std::ranges::count(kFootSwitches, device.id) > 0;
    device.readable = access(device.path.c_str(), R_OK) == 0;
    if (device.keys.any()) devices.push_back(std::move(device));
  }
  std::ranges::sort(devices, {}, [](const InputDevice& device) {
    return std::pair(device.path.native().size(), device.path);
  });
  return devices;
}

int InputSystem::Grab(int descriptor) {
  return IsFifo(descriptor) || ioctl(descriptor, EVIOCGRAB, 1) == 0 ? 0 : errno;
}

int InputSystem::ReadKeysDown(int descriptor, KeySet& down) {
  std::array<Word, KEY_CNT / kWordBits> words = {};
  if (!IsFifo(descriptor) && ioctl(descriptor, EVIOCGKEY(sizeof(words)), words.data()) < 0) {
    return errno;
  }
  for (std::size_t key = 0; key < KEY_CNT; ++key) {
    down[key] = (words[key / kWordBits] >> (key % kWordBits)) & 1;
  }
  return 0;
}

}  // namespace nudge
