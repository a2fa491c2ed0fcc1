#pragma once

#include <set>
#include <string>

namespace nudge {

// The extensions of this processor's instruction set that a compiler may use for numerical code.
// The names are stored in exported packages, so they never change.
std::set<std::string> InstructionSetExtensions();

}  // namespace nudge
