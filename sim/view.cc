#include "sim/view.h"

#include <array>

#include "absl/strings/str_format.h"

namespace nudge::sim {
namespace {

constexpr int kSide = 38;        // Of a panel, in pixels.
constexpr double kPixel = 0.01;  // In metres.

// Of a 256-colour terminal.
enum Colour { kAir = 236, kTable = 187, kGoal = 35, kCubeColour = 160, kFinger = 27, kPalm = 75 };

class Panel {
 public:
  // `centre` is the height, or the y, of its middle.
  Panel(Colour background, double centre) : centre_(centre) { pixels_.fill(background); }

  void Box(double x, double y, double half_width, double half_height, Colour colour) {
    for (int i = 0; i < kSide * kSide; ++i) {
      const int row = i / kSide, column = i % kSide;
      const double across = (column + 0.5 - kSide / 2.0) * kPixel;
      const double up = centre_ - (row + 0.5 - kSide / 2.0) * kPixel;
      if (std::abs(across - x) <= half_width && std::abs(up - y) <= half_height)
        pixels_[i] = colour;
    }
  }

  std::string Line(int line) const {
    std::string text;
    std::pair<int, int> pen;
    for (int i = 2 * line * kSide; i < (2 * line + 1) * kSide; ++i) {
      const std::pair<int, int> colours = {pixels_[i], pixels_[i + kSide]};
      if (colours != pen) {
        absl::StrAppendFormat(&text, "\x1b[38;5;%d;48;5;%dm", colours.first, colours.second);
      }
      pen = colours;
      text += "▀";
    }
    return text + "\x1b[m";
  }

 private:
  double centre_;
  std::array<Colour, kSide * kSide> pixels_;
};

std::string Gap(double metres, const char* less, const char* more) {
  return absl::StrFormat("%2.0f cm %s", 100 * std::abs(metres), metres < 0 ? less : more);
}

}  // namespace

std::string Draw(const GroundTruth& truth) {
  const auto& [tcp, cube, goal, opening, held] = truth;
  Panel above(kTable, 0);
  above.Box(goal.x, goal.y, kGoalRadius, kGoalRadius, kGoal);
  above.Box(cube.x, cube.y, kCubeHalfSize, kCubeHalfSize, kCubeColour);
  above.Box(tcp.x, tcp.y, kPixel / 2, kPixel / 2, kPalm);
  for (const double side : {-1, 1}) {
    above.Box(tcp.x, tcp.y + side * (opening + kPixel) / 2, kPixel, kPixel / 2, kFinger);
  }
  Panel front(kAir, 0.16);
  front.Box(0, -0.02, 1, 0.02, kTable);
  front.Box(goal.x, -kPixel / 2, kGoalRadius, kPixel / 2, kGoal);
  front.Box(cube.x, cube.z, kCubeHalfSize, kCubeHalfSize, kCubeColour);
  front.Box(tcp.x, tcp.z + 0.02, kPixel, 0.03, kFinger);
  front.Box(tcp.x, tcp.z + 0.12, 0.02, 0.07, kPalm);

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
