#include "client/rig/keys.h"

#include <linux/input.h>

#include <algorithm>
#include <array>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "client/error.h"
#include "domain/status_macros.h"

namespace nudge {
namespace {

constexpr std::array kRoleNames = {"takeover", "success", "failure", "discard", "next", "quit"};

constexpr const char* kDefaults =
    "takeover=b+space+btn_1+btn_tr,success=c+s+btn_2+btn_south,failure=a+f+btn_0+btn_east,"
    "discard=d+btn_select,next=enter+btn_start,quit=q+esc";

// Names of consecutive codes.
constexpr std::pair<int, const char*> kNamedRuns[] = {
    {KEY_ESC,
     "esc 1 2 3 4 5 6 7 8 9 0 minus equal backspace tab q w e r t y u i o p leftbrace rightbrace "
     "enter leftctrl a s d f g h j k l semicolon apostrophe grave leftshift backslash z x c v b n "
     "m comma dot slash rightshift kpasterisk leftalt space capslock f1 f2 f3 f4 f5 f6 f7 f8 f9 "
     "f10"},
    {KEY_F11, "f11 f12"},
    {KEY_HOME, "home up pageup left right end down pagedown insert delete"},
    {KEY_F13, "f13 f14 f15 f16 f17 f18 f19 f20 f21 f22 f23 f24"},
    {BTN_0, "btn_0 btn_1 btn_2 btn_3"},
    {BTN_LEFT, "btn_left btn_right btn_middle"},
    {BTN_SOUTH,
     "btn_south btn_east btn_c btn_north btn_west btn_z btn_tl btn_tr btn_tl2 btn_tr2 btn_select "
     "btn_start"}};

std::vector<std::string> Split(const std::string& text, char separator) {
  return absl::StrSplit(text, separator, absl::SkipEmpty());
}

int CodeOf(const std::string& name) {
  for (int code = 1; code < KEY_CNT; ++code) {
    if (name == KeyName(code) || name == absl::StrCat("code_", code)) return code;
  }
  throw Error(
      Invalid("there is no key '", name, "'; `nudge pedal` names each key as it is pressed"));
}

KeyMap Parse(const std::string& text) {
  KeyMap keys;
  for (const std::string& entry : Split(absl::AsciiStrToLower(text), ',')) {
    const std::vector<std::string> sides = Split(entry, '=');
    const auto role = std::ranges::find(kRoleNames, sides.size() == 2 ? sides[0] : "");
    if (role == kRoleNames.end()) {
      throw Error(Invalid("'", entry, "' is not ROLE=KEY with a role among ",
                          absl::StrJoin(kRoleNames, ", ")));
    }
    for (const std::string& name : Split(sides[1], '+')) {
      if (!keys.emplace(CodeOf(name), static_cast<KeyRole>(role - kRoleNames.begin())).second) {
        throw Error(Invalid("the key '", name, "' is given twice"));
      }
    }
  }
  return keys;
}

bool Has(const KeyMap& keys, KeyRole role) {
  return std::ranges::any_of(keys, [&](const auto& key) { return key.second == role; });
}

}  // namespace

KeyMap ParseKeyMap(const std::string& changes) {
  const KeyMap changed = Parse(changes);
  KeyMap keys = changed;
  for (const auto& [code, role] : Parse(kDefaults)) {
    if (!Has(changed, role)) keys.emplace(code, role);
  }
  if (!Has(keys, KeyRole::kTakeover)) throw Error(Invalid("no key is left for takeover"));
  return keys;
}

std::string KeyName(int code) {
  static const std::map<int, std::string> names = [] {
    std::map<int, std::string> all;
    for (auto [next, run] : kNamedRuns) {
      for (const std::string& name : Split(run, ' ')) all[next++] = name;
    }
    return all;
  }();
  const auto found = names.find(code);
  return found == names.end() ? absl::StrCat("code_", code) : found->second;
}

std::string RoleName(KeyRole role) { return kRoleNames.at(static_cast<std::size_t>(role)); }

}  // namespace nudge
