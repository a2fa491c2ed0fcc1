#include "domain/jpeg.h"

#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>
#include <utility>

// After <cstdio>, which it needs and does not include.
#include <jpeglib.h>
// After <jpeglib.h>, whose version decides how the messages are numbered.
#include <jerror.h>

#include "domain/status_macros.h"
#include "domain/validation.h"

namespace nudge {
namespace {

constexpr std::size_t kChannels = 3;

// libjpeg reports a failure through a callback that must not return, so the callback calls longjmp.
// That skips no destructor, because the functions that call setjmp own no objects.
struct Failure : jpeg_error_mgr {
  Failure() : jpeg_error_mgr() {
    jpeg_std_error(this);
    error_exit = [](j_common_ptr codec) {
      auto* self = static_cast<Failure*>(codec->err);
      self->format_message(codec, self->message.data());
      std::longjmp(self->jump, 1);  // NOLINT(*-avoid-setjmp-longjmp)
    };
    // By default libjpeg only warns of damaged data and fills in grey, so warnings are made errors.
    // Extra bytes are allowed, because webcams pad valid frames.
    emit_message = [](j_common_ptr codec, int level) {
      if (level < 0 && codec->err->msg_code != JWRN_EXTRANEOUS_DATA) codec->err->error_exit(codec);
    };
  }

  std::jmp_buf jump{};
  std::array<char, JMSG_LENGTH_MAX> message{};
};

// Collects the compressor's output.
struct Output : jpeg_destination_mgr {
  Output() : jpeg_destination_mgr() {
    init_destination = [](j_compress_ptr codec) { Of(codec).Grow(); };
    empty_output_buffer = [](j_compress_ptr codec) -> boolean {
      Of(codec).Grow();
      return TRUE;
    };
    term_destination = [](j_compress_ptr codec) {
      Of(codec).bytes.resize(Of(codec).bytes.size() - codec->dest->free_in_buffer);
    };
  }

  static Output& Of(j_compress_ptr codec) { return *static_cast<Output*>(codec->dest); }

  void Grow() {
    const std::size_t used = bytes.size();
    free_in_buffer = used + (16 << 10);
    bytes.resize(used + free_in_buffer);
    next_output_byte = reinterpret_cast<JOCTET*>(&bytes[used]);
  }

  std::string bytes;
};

bool SidesFit(std::int64_t height, std::int64_t width) {
  return height >= 1 && height <= kMaxFrameSide && width >= 1 && width <= kMaxFrameSide;
}

bool Compress(jpeg_compress_struct& codec, Failure& failure, FrameView frame, int quality,
              Output& output) {
  codec.err = &failure;
  if (setjmp(failure.jump) != 0) return false;  // NOLINT(*-avoid-setjmp-longjmp)
  jpeg_create_compress(&codec);
  codec.dest = &output;
  codec.image_height = frame.height;
  codec.image_width = frame.width;
  codec.input_components = kChannels;
  codec.in_color_space = JCS_RGB;
  jpeg_set_defaults(&codec);
  jpeg_set_quality(&codec, quality, TRUE);
  jpeg_start_compress(&codec, TRUE);
  while (codec.next_scanline < codec.image_height) {
    auto* row = const_cast<JSAMPLE*>(&frame.rgb[kChannels * codec.next_scanline * frame.width]);
    jpeg_write_scanlines(&codec, &row, 1);
  }
  jpeg_finish_compress(&codec);
  return true;
}

bool Decompress(jpeg_decompress_struct& codec, Failure& failure, std::string_view jpeg,
                Frame& frame) {
  codec.err = &failure;
  if (setjmp(failure.jump) != 0) return false;  // NOLINT(*-avoid-setjmp-longjmp)
  jpeg_create_decompress(&codec);
  jpeg_mem_src(&codec, reinterpret_cast<const unsigned char*>(jpeg.data()), jpeg.size());
  jpeg_read_header(&codec, TRUE);
  if (!SidesFit(codec.image_height, codec.image_width)) {
    std::snprintf(failure.message.data(), failure.message.size(), "a side is over %d pixels",
                  kMaxFrameSide);
    return false;
  }
  codec.out_color_space = JCS_RGB;
  jpeg_start_decompress(&codec);
  frame.height = static_cast<int>(codec.output_height);
  frame.width = static_cast<int>(codec.output_width);
  frame.rgb.resize(kChannels * frame.height * frame.width);
  while (codec.output_scanline < codec.output_height) {
    JSAMPLE* row = &frame.rgb[kChannels * codec.output_scanline * frame.width];
    jpeg_read_scanlines(&codec, &row, 1);
  }
  jpeg_finish_decompress(&codec);
  return true;
}

// Each pixel is the mean of a square of `factor` by `factor`.
Frame Shrunk(FrameView frame, int factor) {
  const int rows = std::min(factor, frame.height), columns = std::min(factor, frame.width);
  Frame small = {frame.height / rows, frame.width / columns};
  const std::size_t line = kChannels * frame.width;
  std::vector<int> sums(line);
  for (std::size_t y = 0; std::cmp_less(y, small.height); ++y) {
    std::ranges::fill(sums, 0);
    for (int row = 0; row < rows; ++row) {
      const std::uint8_t* pixels = &frame.rgb[(y * rows + row) * line];
      for (std::size_t i = 0; i < line; ++i) sums[i] += pixels[i];
    }
    for (std::size_t x = 0; std::cmp_less(x, small.width); ++x) {
      for (std::size_t channel = 0; channel < kChannels; ++channel) {
        int sum = 0;
        for (int i = 0; i < columns; ++i) sum += sums[(x * columns + i) * kChannels + channel];
        small.rgb.push_back(static_cast<std::uint8_t>(sum / (rows * columns)));
      }
    }
  }
  return small;
}

}  // namespace

absl::Status CheckFrame(FrameView frame) {
  if (!SidesFit(frame.height, frame.width)) {
    return Invalid("a frame's sides must be from 1 to ", kMaxFrameSide, " pixels, not ",
                   frame.height, " by ", frame.width);
  }
  if (frame.rgb.size() != kChannels * frame.height * frame.width) {
    return Invalid("an RGB frame of ", frame.height, " by ", frame.width, " pixels cannot have ",
                   frame.rgb.size(), " bytes");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> EncodeJpeg(FrameView frame, int quality) {
  NUDGE_RETURN_IF_ERROR(CheckFrame(frame));
  if (quality < 1 || quality > 100) return Invalid("a JPEG's quality must be from 1 to 100");
  for (; quality > 0; quality = quality * 2 / 3) {
    jpeg_compress_struct codec{};
    Failure failure;
    Output output;
    const bool done = Compress(codec, failure, frame, quality, output);
    jpeg_destroy_compress(&codec);
    if (!done) return absl::InternalError(failure.message.data());
    if (output.bytes.size() > kMaxImageBytes) continue;
    output.bytes.shrink_to_fit();
    return std::move(output.bytes);
  }
  return Invalid("the frame does not fit in a JPEG of 2 MiB; make it smaller");
}

absl::StatusOr<std::string> EncodePreview(FrameView frame) {
  constexpr int kSide = 320;
  constexpr int kQuality = 60;
  NUDGE_RETURN_IF_ERROR(CheckFrame(frame));
  for (int factor = (std::max(frame.height, frame.width) + kSide - 1) / kSide;; ++factor) {
    auto jpeg = EncodeJpeg(factor == 1 ? frame : Shrunk(frame, factor).view(), kQuality);
    if (!jpeg.ok() || jpeg->size() <= kMaxPreviewBytes) return jpeg;
  }
}

absl::StatusOr<Frame> DecodeJpeg(std::string_view jpeg) {
  jpeg_decompress_struct codec{};
  Failure failure;
  Frame frame;
  const bool done = Decompress(codec, failure, jpeg, frame);
  jpeg_destroy_decompress(&codec);
  if (!done) return Invalid("cannot decode the JPEG: ", failure.message.data());
  return frame;
}

}  // namespace nudge
