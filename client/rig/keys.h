// What each key or button of a pedal means.
#pragma once

#include <map>
#include <string>

namespace nudge {

enum class KeyRole {
  kTakeover,
  kSuccess,
  kFailure,
  kDiscard,  // end the episode and learn nothing from it
  kNext,     // start the next episode
  kQuit,
};

using KeyMap = std::map<int, KeyRole>;  // from an evdev code

// The defaults, which suit three-pedal switches, keyboards and gamepads, with `changes` such as
// "takeover=f13,success=enter+btn_east". A role that is named loses its default keys.
// Throws Error.
KeyMap ParseKeyMap(const std::string& changes);

// The names that ParseKeyMap accepts. A key with no name is "code_N".
std::string KeyName(int code);
std::string RoleName(KeyRole role);

}  // namespace nudge
