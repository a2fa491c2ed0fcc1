#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/error.h"
#include "client/rig/input_devices.h"
#include "client/rig/keys.h"
#include "domain/tick.h"

namespace nudge {

struct PedalOptions {
  std::filesystem::path device;  // by default the one foot switch that is plugged in
  std::string keys;              // changes to the key map, as ParseKeyMap takes them
  bool toggle = false;           // one press takes over and the next hands back
};

struct PedalReading {
  // kNeither while the pedal is lost: the robot must hold still.
  Control control = Control::kPolicy;
  std::vector<KeyRole> marks;  // pressed since the last reading, in order; never kTakeover
  std::vector<int> presses;    // the code of every key pressed since then, mapped or not
  std::string problem;         // why the pedal is lost
  std::string notice;          // names a key that was pressed and does nothing
  bool marked_first = false;   // a takeover began since the last reading, but only after a mark
};

// A foot switch, keyboard or gamepad, read through evdev. A foot switch or keyboard is grabbed, so
// that its keys reach no other program. It has no thread: call Read once a tick, from one thread at
// a time.
//
// A press takes effect at once, and shows in one reading even if the key has been released by then.
// A release takes effect only after kDebounce, and only if the device is still connected, because
// contacts bounce and because the kernel reports a release when a device is unplugged. A lost pedal
// is reopened when it is plugged in again, but counts as lost until someone takes over with it.
class Pedal {
 public:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kDebounce{50};
  static constexpr std::chrono::milliseconds kRetry{500};

  // Throws Error if the device is missing, forbidden, in use, or cannot send a takeover key.
  explicit Pedal(PedalOptions options = {},
                 std::shared_ptr<InputSystem> system = std::make_shared<InputSystem>());
  Pedal(const Pedal&) = delete;
  Pedal& operator=(const Pedal&) = delete;
  ~Pedal();

  // Never waits for an event, and never throws Error.
  PedalReading Read(Clock::time_point now = Clock::now());

  const std::filesystem::path& path() const { return path_; }
  const KeyMap& keys() const { return keys_; }

 private:
  struct Release {
    Clock::time_point seen;
    std::optional<std::chrono::microseconds> stamp;  // on the device's clock, if its event came
  };

  std::optional<InputDevice> Choose() const;
  bool CanTakeOver(const InputDevice& device) const;
  absl::Status Open();
  void Reconnect();
  void Lose();
  bool Drain(Clock::time_point now, PedalReading& reading);
  bool Resynchronize(Clock::time_point now, PedalReading& reading);
  void Handle(const input_event& event, Clock::time_point now, PedalReading& reading);
  void Press(int code, PedalReading& reading);
  bool TakeoverHeld() const;

  const PedalOptions options_;
  const KeyMap keys_;
  const std::shared_ptr<InputSystem> system_;
  std::optional<InputDevice> identity_;  // a device that comes back may have another number
  std::filesystem::path path_;
  int descriptor_ = -1;
  std::string unread_;                          // a FIFO may deliver part of an event
  std::map<int, std::optional<Release>> held_;  // with its release, while that may be a bounce
  bool dropping_ = false;                       // from SYN_DROPPED to the next SYN_REPORT
  bool toggled_ = false;
  bool took_over_ = false;  // since the last reading
  std::string problem_;     // empty unless lost
  Clock::time_point next_try_;
};

}  // namespace nudge
