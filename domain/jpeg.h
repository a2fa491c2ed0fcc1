// Camera frames, to and from the JPEG in which they travel and are stored.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace nudge {

inline constexpr int kMaxFrameSide = 4096;

// Fine enough that a policy's features hardly move, at about a tenth of the raw size.
inline constexpr int kJpegQuality = 90;

// Pixels [height, width, 3] in the order red, green, blue, that someone else owns.
struct FrameView {
  int height = 0;
  int width = 0;
  std::span<const std::uint8_t> rgb;
};

struct Frame {
  int height = 0;
  int width = 0;
  std::vector<std::uint8_t> rgb;

  FrameView view() const { return {height, width, rgb}; }
};

// Refuses a side outside 1 to kMaxFrameSide, and a size that the pixels do not have.
absl::Status CheckFrame(FrameView frame);

// The result is at most kMaxImageBytes: a frame that would be larger gets a lower quality.
absl::StatusOr<std::string> EncodeJpeg(FrameView frame, int quality = kJpegQuality);

// A JPEG of at most 320 pixels a side and kMaxPreviewBytes, for people to watch.
absl::StatusOr<std::string> EncodePreview(FrameView frame);

// Refuses damaged and truncated data. A grey image comes out as RGB.
absl::StatusOr<Frame> DecodeJpeg(std::string_view jpeg);

}  // namespace nudge
