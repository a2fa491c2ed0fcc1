// The files of web/, which the build embeds.
#pragma once

#include <span>
#include <string_view>

namespace nudge::console {

struct Asset {
  std::string_view name;
  std::string_view text;
};

std::span<const Asset> Assets();

}  // namespace nudge::console
