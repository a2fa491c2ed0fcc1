#include "tests/fuzz/loose_tensors.h"

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace nudge::fuzz {

std::string Loosen(std::string_view file) {
  std::uint64_t length = 0;
  std::memcpy(&length, file.data(), sizeof(length));
  return std::string(file.substr(sizeof(length))).insert(length, 1, '\0');
}

std::string Tighten(std::string_view loose) {
  const std::uint64_t length = std::min(loose.find('\0'), loose.size());
  return std::string(reinterpret_cast<const char*>(&length), sizeof(length)) +
         std::string(loose).erase(length, 1);
}

}  // namespace nudge::fuzz
