#include "client/rig/pedal.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <utility>

#include "absl/strings/str_join.h"
#include "domain/status_macros.h"

namespace nudge {
namespace {

using absl::StrCat;

absl::Status Explain(const std::string& path, int error) {
  switch (error) {
    case ENOENT:
    case ENODEV:
      return absl::NotFoundError(
          StrCat("there is no device ", path, "; `nudge pedal --list` lists the input devices"));
    case EACCES:
    case EPERM:
      return absl::PermissionDeniedError(
          StrCat("no permission to read ", path,
                 "; copy deploy/70-nudge-pedal.rules to /etc/udev/rules.d and plug it in again, "
                 "or join the group 'input'"));
    case EBUSY:
      return absl::FailedPreconditionError(
          StrCat("another program has grabbed ", path, "; close it (is `nudge pedal` running?)"));
    case ENOTTY:
    case EINVAL:
      return Invalid(path, " is not an input device; `nudge pedal --list` lists the input devices");
    default:
      return absl::UnavailableError(StrCat("cannot read ", path, ": ", std::strerror(error)));
  }
}

}  // namespace

Pedal::Pedal(PedalOptions options, std::shared_ptr<InputSystem> system)
    : options_(std::move(options)),
      keys_(ParseKeyMap(options_.keys)),
      system_(std::move(system)),
      identity_(Choose()),
      path_(identity_ ? identity_->path : options_.device) {
  OrThrow(Open());
  toggled_ = TakeoverHeld();
}

Pedal::~Pedal() {
  if (descriptor_ >= 0) close(descriptor_);
}

bool Pedal::CanTakeOver(const InputDevice& device) const {
  return std::ranges::any_of(keys_, [&](const auto& key) {
    return key.second == KeyRole::kTakeover && device.keys[key.first];
  });
}

std::optional<InputDevice> Pedal::Choose() const {
  std::vector<InputDevice> found = system_->List();
  std::error_code absent;
  const auto given = std::filesystem::canonical(options_.device, absent);
  std::erase_if(found, [&](const InputDevice& device) {
    return options_.device.empty() ? !device.foot_switch : device.path != given;
  });
  if (found.empty() && !options_.device.empty()) return std::nullopt;
  if (found.empty()) {
    throw Error(absl::NotFoundError(
        "no foot switch was found; plug one in, or give a device that `nudge pedal --list` shows"));
  }
  const std::string name = found.front().name;
  // One foot switch often appears as several devices, such as a keyboard and a mouse.
  std::erase_if(found, [&](const InputDevice& device) { return !CanTakeOver(device); });
  if (found.empty()) {
    throw Error(Invalid("'", name, "' has no takeover key; map one, as in takeover=btn_left"));
  }
  if (found.size() > 1) {
    throw Error(Invalid("there are several foot switches; give one of ",
                        absl::StrJoin(found, ", ", [](std::string* out, const InputDevice& device) {
                          out->append(device.path.string());
                        })));
  }
  return found.front();
}

absl::Status Pedal::Open() {
  const int descriptor = open(path_.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
  if (descriptor < 0) return Explain(path_.string(), errno);
  KeySet down;
  // A gamepad is not grabbed: it does not type, and a teleoperator may be reading its sticks.
  int error = identity_ && identity_->keys[BTN_GAMEPAD] ? 0 : system_->Grab(descriptor);
  if (error == 0) error = system_->ReadKeysDown(descriptor, down);
  if (error != 0) {
    close(descriptor);
    return Explain(path_.string(), error);
  }
  descriptor_ = descriptor;
  for (int code = 0; code < KEY_CNT; ++code) {
    if (down[code]) held_[code] = std::nullopt;
  }
  return absl::OkStatus();
}

void Pedal::Reconnect() {
  if (identity_) {
    // With two identical pedals, a link such as /dev/input/by-path/... identifies the right one.
    std::error_code absent;
    const bool linked = options_.device != identity_->path && !options_.device.empty();
    const auto target = std::filesystem::canonical(options_.device, absent);
    std::vector<InputDevice> found = system_->List();
    std::erase_if(found, [&](const InputDevice& device) {
      return device.id != identity_->id || device.name != identity_->name || !CanTakeOver(device) ||
             (linked && device.path != target);
    });
    if (found.size() != 1) return;
    path_ = found.front().path;
  }
  const absl::Status opened = Open();
  if (opened.ok()) problem_ = "the pedal is back; press it to go on";
  if (!opened.ok() && !absl::IsNotFound(opened)) problem_ = std::string(opened.message());
}

void Pedal::Lose() {
  close(descriptor_);
  descriptor_ = -1;
  unread_.clear();
  held_.clear();
  dropping_ = toggled_ = false;
  problem_ = "the pedal is lost; plug it in again";
}

PedalReading Pedal::Read(Clock::time_point now) {
  PedalReading reading;
  if (descriptor_ < 0 && now >= next_try_) {
    next_try_ = now + kRetry;
    Reconnect();
  }
  if (descriptor_ >= 0 && !Drain(now, reading)) Lose();
  if (!dropping_) {
    std::erase_if(
        held_, [&](const auto& key) { return key.second && now - key.second->seen >= kDebounce; });
  }
  const bool taken = options_.toggle ? toggled_ : TakeoverHeld();
  const bool tapped = std::exchange(took_over_, false);
  if (taken || (tapped && descriptor_ >= 0)) problem_.clear();
  reading.control = taken ? Control::kHuman : Control::kPolicy;
  if (!problem_.empty()) reading.control = Control::kNeither;
  if (tapped) reading.control = Control::kHuman;
  if (!tapped) reading.problem = problem_;
  return reading;
}

// False if the device has gone.
bool Pedal::Drain(Clock::time_point now, PedalReading& reading) {
  std::array<char, 64 * sizeof(input_event)> bytes;
  ssize_t count = 0;
  while ((count = read(descriptor_, bytes.data(), bytes.size())) > 0) {
    unread_.append(bytes.data(), count);
  }
  bool alive = count < 0 && (errno == EAGAIN || errno == EINTR);
  bool stale = false;
  std::size_t used = 0;
  for (input_event event; used + sizeof(event) <= unread_.size(); used += sizeof(event)) {
    std::memcpy(&event, unread_.data() + used, sizeof(event));
    if (event.type == EV_SYN && event.code == SYN_DROPPED) dropping_ = true;
    if (!dropping_) Handle(event, now, reading);
    if (dropping_ && event.type == EV_SYN && event.code == SYN_REPORT) {
      dropping_ = false;
      stale = true;
    }
  }
  unread_.erase(0, used);
  // The kernel's key state is newer than every event that was read, so it is applied last.
  if (alive && stale) alive = Resynchronize(now, reading);
  return alive;
}

bool Pedal::Resynchronize(Clock::time_point now, PedalReading& reading) {
  KeySet down;
  if (system_->ReadKeysDown(descriptor_, down) != 0) return false;
  for (int code = 0; code < KEY_CNT; ++code) {
    const auto held = held_.find(code);
    if (held == held_.end()) {
      if (down[code]) Press(code, reading);
    } else if (down[code]) {
      held->second.reset();
    } else if (!held->second) {
      held->second = Release{.seen = now};
    }
  }
  return true;
}

void Pedal::Handle(const input_event& event, Clock::time_point now, PedalReading& reading) {
  constexpr int kUp = 0, kDown = 1;  // 2 is a repeat
  if (event.type != EV_KEY || event.code >= KEY_CNT) return;
  const auto stamp = std::chrono::seconds(event.input_event_sec) +
                     std::chrono::microseconds(event.input_event_usec);
  const auto held = held_.find(event.code);
  if (held == held_.end()) {
    if (event.value == kDown) Press(event.code, reading);
    return;
  }
  std::optional<Release>& release = held->second;
  if (event.value == kUp && !release) release = Release{now, stamp};
  if (event.value == kDown && release) {
    // Two real presses can arrive in one reading; only the device's clock tells them from a bounce.
    const bool bounce = release->stamp && stamp - *release->stamp < kDebounce;
    release.reset();
    if (!bounce) Press(event.code, reading);
  }
}

void Pedal::Press(int code, PedalReading& reading) {
  held_[code] = std::nullopt;
  reading.presses.push_back(code);
  // Ctrl-C on a grabbed keyboard does not reach the terminal, so it is handled here.
  if (code == KEY_C && (held_.contains(KEY_LEFTCTRL) || held_.contains(KEY_RIGHTCTRL))) {
    reading.marks.push_back(KeyRole::kQuit);
  } else if (const auto key = keys_.find(code); key != keys_.end()) {
    if (key->second == KeyRole::kTakeover) {
      toggled_ = !toggled_;
      if ((toggled_ || !options_.toggle) && !std::exchange(took_over_, true)) {
        reading.marked_first = !reading.marks.empty();
      }
    } else {
      reading.marks.push_back(key->second);
    }
  } else if (code != KEY_LEFTCTRL && code != KEY_RIGHTCTRL) {
    reading.notice = StrCat("ignored the key '", KeyName(code), "': it has no role");
  }
}

bool Pedal::TakeoverHeld() const {
  return std::ranges::any_of(keys_, [&](const auto& key) {
    return key.second == KeyRole::kTakeover && held_.contains(key.first);
  });
}

}  // namespace nudge
