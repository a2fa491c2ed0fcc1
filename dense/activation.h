#pragma once

namespace nudge {

enum class Activation { kNone, kRelu, kGelu, kSilu, kTanh };

}  // namespace nudge
