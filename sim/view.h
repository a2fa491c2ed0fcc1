#pragma once

#include <string>

#include "client/robot.h"
#include "sim/scene.h"

namespace nudge::sim {

// The scene from above and from the front, in coloured half blocks of a centimetre each. It takes
// 78 columns and 21 lines of a terminal.
std::string Draw(const GroundTruth& truth);

// The same two views as pictures, for StepDetails::views. They need no display and no GPU.
class Cameras {
 public:
  explicit Cameras(const Scene& scene) : scene_(scene) {}

  // The frames last until the next call.
  std::vector<CameraFrame> operator()();

 private:
  const Scene& scene_;
  std::array<Frame, 2> frames_;
};

}  // namespace nudge::sim
