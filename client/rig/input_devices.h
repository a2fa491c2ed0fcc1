// Lists Linux input devices, and wraps the two ioctls that a pedal needs. libevdev is not used,
// since the conda-forge environment lacks it and it cannot open a FIFO of events.
#pragma once

#include <linux/input.h>

#include <bitset>
#include <filesystem>
#include <string>
#include <vector>

namespace nudge {

using KeySet = std::bitset<KEY_CNT>;

struct InputDevice {
  std::filesystem::path path;
  std::string name;
  std::string id;  // vendor:product, as lsusb shows it
  KeySet keys;     // that it says it can send
  bool foot_switch = false;
  bool readable = false;
};

// The pedal's access to the operating system. Tests give it another root and override the ioctls.
class InputSystem {
 public:
  explicit InputSystem(std::filesystem::path root = "/") : root_(std::move(root)) {}
  virtual ~InputSystem() = default;

  // The devices that have keys or buttons. It reads sysfs, which needs no permission.
  std::vector<InputDevice> List() const;

  // Both return 0 or an errno. They succeed on a FIFO, which has no keys down.
  virtual int Grab(int descriptor);
  virtual int ReadKeysDown(int descriptor, KeySet& down);

 private:
  std::filesystem::path root_;
};

}  // namespace nudge
