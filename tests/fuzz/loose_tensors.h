// A safetensors file starts with the length of its header, which nearly every change to the header
// would make wrong. The loose form has the header, a zero byte and then the data.
#pragma once

#include <string>
#include <string_view>

namespace nudge::fuzz {

std::string Loosen(std::string_view file);
std::string Tighten(std::string_view loose);

}  // namespace nudge::fuzz
