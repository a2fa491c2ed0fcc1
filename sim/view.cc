#include "sim/view.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "absl/strings/str_format.h"

namespace nudge::sim {
namespace {

constexpr double kExtent = 0.38;  // of a panel, in metres
constexpr double kPixel = 0.01;   // in a terminal
constexpr int kSide = 38;         // kExtent in terminal pixels
constexpr int kPictureSide = 152;

enum Colour : std::uint8_t { kAir, kTable, kGoal, kCubeColour, kFinger, kPalm };

struct Paint {
  int code;  // of a 256-colour terminal
  std::array<std::uint8_t, 3> rgb;
};

constexpr std::array<Paint, 6> kPaints = {{{236, {48, 48, 48}},
                                           {187, {215, 215, 175}},
                                           {35, {0, 175, 95}},
                                           {160, {215, 0, 0}},
                                           {27, {0, 95, 255}},
                                           {75, {95, 175, 255}}}};

class Panel {
 public:
  // `centre` is the height, or the y, of its middle.
  Panel(int side, Colour background, double centre)
      : side_(side), centre_(centre), pixels_(static_cast<std::size_t>(side) * side, background) {}

  void Box(double x, double y, double half_width, double half_height, Colour colour) {
    const auto edge = [&](double metres) {
      return std::clamp<std::ptrdiff_t>(std::lround((metres / kExtent + 0.5) * side_), 0, side_);
    };
    for (auto row = edge(centre_ - y - half_height); row < edge(centre_ - y + half_height); ++row) {
      const auto line = pixels_.begin() + row * side_;
      std::fill(line + edge(x - half_width), line + edge(x + half_width), colour);
    }
  }

  Frame Picture() const {
    Frame frame = {side_, side_, std::vector<std::uint8_t>(3 * pixels_.size())};
    const Colour* pixel = pixels_.data();
    for (std::uint8_t *to = frame.rgb.data(), *end = to + frame.rgb.size(); to != end; to += 3) {
      std::memcpy(to, &kPaints[*pixel++].rgb, 3);
    }
    return frame;
  }

  std::string Line(int line) const {
    std::string text;
    std::pair<int, int> pen;
    for (int i = 2 * line * kSide; i < (2 * line + 1) * kSide; ++i) {
      const std::pair<int, int> colours = {kPaints[pixels_[i]].code,
                                           kPaints[pixels_[i + kSide]].code};
      if (colours != pen) {
        absl::StrAppendFormat(&text, "\x1b[38;5;%d;48;5;%dm", colours.first, colours.second);
      }
      pen = colours;
      text += "▀";
    }
    return text + "\x1b[m";
  }

 private:
  int side_;
  double centre_;
  std::vector<Colour> pixels_;
};

std::string Gap(double metres, const char* less, const char* more) {
  return absl::StrFormat("%2.0f cm %s", 100 * std::abs(metres), metres < 0 ? less : more);
}

// From above, and from the front.
std::array<Panel, 2> Panels(const GroundTruth& truth, int pixels) {
  const auto& [tcp, cube, goal, opening, held] = truth;
  Panel above(pixels, kTable, 0);
  above.Box(goal.x, goal.y, kGoalRadius, kGoalRadius, kGoal);
  above.Box(cube.x, cube.y, kCubeHalfSize, kCubeHalfSize, kCubeColour);
  above.Box(tcp.x, tcp.y, kPixel / 2, kPixel / 2, kPalm);
  for (const double side : {-1, 1}) {
    above.Box(tcp.x, tcp.y + side * (opening + kPixel) / 2, kPixel, kPixel / 2, kFinger);
  }
  Panel front(pixels, kAir, 0.16);
  front.Box(0, -0.02, 1, 0.02, kTable);
  front.Box(goal.x, -kPixel / 2, kGoalRadius, kPixel / 2, kGoal);
  front.Box(cube.x, cube.z, kCubeHalfSize, kCubeHalfSize, kCubeColour);
  front.Box(tcp.x, tcp.z + 0.02, kPixel, 0.03, kFinger);
  front.Box(tcp.x, tcp.z + 0.12, 0.02, 0.07, kPalm);
  return {above, front};
}

}  // namespace

std::vector<CameraFrame> Cameras::operator()() {
  const auto [above, front] = Panels(scene_.Truth(), kPictureSide);
  frames_ = {above.Picture(), front.Picture()};
  return {{"above", frames_[0].view()}, {"front", frames_[1].view()}};
}

std::string Draw(const GroundTruth& truth) {
  const auto& [tcp, cube, goal, opening, held] = truth;
  const auto [above, front] = Panels(truth, kSide);
  std::string text = absl::StrFormat("%-*s  %s\x1b[K\n", kSide, "from above", "from the front");
  for (int line = 0; line < kSide / 2; ++line) {
    text += above.Line(line) + "  " + front.Line(line) + "\x1b[K\n";
  }
  const Point from = held ? cube : tcp, to = held ? Point{goal.x, goal.y, kCubeHalfSize} : cube;
  return text + absl::StrFormat("the %s is %s, %s, %s\x1b[K\n", held ? "green pad" : "red cube",
                                Gap(to.x - from.x, "left", "right"),
                                Gap(to.y - from.y, "nearer", "further"),
                                Gap(to.z - from.z, "lower", "higher"));
}

}  // namespace nudge::sim
