#include <mutex>

#include "tests/support/client_peer.h"
#include "tests/support/rig.h"

namespace nudge::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const std::vector<float> kState = {0, 0};

Frame Grey(int level) { return {48, 64, std::vector<std::uint8_t>(48UL * 64 * 3, level)}; }

class ImagesTest : public testing::Test {
 protected:
  ImagesTest() {
    WriteLinearBundle(folder_ / "policy");
    Edit(folder_ / "policy/policy.json", "{", R"({"cameras": ["top", "wrist"],)");
    StartPeer("127.0.0.1:0");
    robot_.emplace(peer_->address(), RobotOptions{.task = "look", .policy = folder_ / "policy"});
    robot_->BeginEpisode();
  }

  void StartPeer(const std::string& listen) {
    peer_.emplace(ScriptedPeer::Script{.listen = listen, .receive = [this](const Record& record) {
                                         const std::lock_guard lock(mutex_);
                                         if (const auto* tick = std::get_if<Tick>(&record))
                                           ticks_.push_back(*tick);
                                       }});
  }

  // The top camera gives a raw frame as bright as the tick's index, in a buffer that is then
  // overwritten. The wrist camera gives a JPEG.
  void Step(Control control) {
    Frame frame = Grey(index_);
    robot_->Step({kState, {{"wrist", jpeg_}}}, kState, control,
                 {.capture_ns = index_ * kTickNs, .frames = {{"top", frame.view()}}});
    std::ranges::fill(frame.rgb, 255);
    ++index_;
  }

  // The ticks that came with their images.
  std::vector<int> Pictured() {
    robot_->Sync();
    const std::lock_guard lock(mutex_);
    std::vector<int> indices;
    EXPECT_EQ(std::ssize(ticks_), index_);
    for (int i = 0; i < std::ssize(ticks_); ++i) {
      const std::vector<Image>& images = ticks_[i].observation.images;
      EXPECT_EQ(ticks_[i].index, i);
      if (images.empty()) continue;
      EXPECT_EQ(images.at(0), (Image{"wrist", jpeg_}));
      EXPECT_EQ(images.at(1).camera, "top");
      EXPECT_NEAR(OrThrow(DecodeJpeg(images.at(1).jpeg)).rgb.back(), i, 1);
      indices.push_back(i);
    }
    return indices;
  }

  TempFolder folder_;
  const std::string jpeg_ = OrThrow(EncodeJpeg(Grey(200).view()));
  int index_ = 0;
  std::mutex mutex_;
  std::vector<Tick> ticks_;
  std::optional<ScriptedPeer> peer_;
  std::optional<Robot> robot_;
};

TEST_F(ImagesTest, TravelOnlyWithReplansAndTakeovers) {
  robot_->Noise(kState);
  for (const auto control :
       {Control::kPolicy, Control::kPolicy, Control::kHuman, Control::kHuman, Control::kNeither}) {
    Step(control);
  }
  robot_->Noise(kState);  // the robot holds while this chunk is decoded
  for (const auto control : {Control::kNeither, Control::kNeither, Control::kPolicy}) Step(control);
  EXPECT_THAT(Pictured(), ElementsAre(0, 2, 3, 5));
}

TEST_F(ImagesTest, OutlastAnOutageInOrder) {
  const std::string address = peer_->address();
  peer_.reset();
  for (int i = 0; i < 200; ++i) Step(i % 2 == 0 ? Control::kHuman : Control::kNeither);
  StartPeer(address);
  EXPECT_EQ(Pictured().size(), 100);
}

TEST_F(ImagesTest, AMissingMisnamedOrMisshapenFrameIsRefused) {
  const Frame frame = Grey(0);
  const auto refusal = [&](Control control, const std::vector<CameraFrame>& frames) {
    return Thrown([&] { robot_->Step({kState}, kState, control, {.frames = frames}); });
  };
  EXPECT_THAT(refusal(Control::kHuman, {{"top", frame.view()}}), HasSubstr("'wrist' must give"));
  EXPECT_THAT(refusal(Control::kPolicy, {{"tpo", frame.view()}}), HasSubstr("no camera 'tpo'"));
  EXPECT_THAT(refusal(Control::kHuman, {{"top", {48, 65, frame.rgb}}}), HasSubstr("cannot have"));
  robot_->Noise(kState);
  EXPECT_THAT(refusal(Control::kPolicy, {}), HasSubstr("'top' must give"));
  Step(Control::kPolicy);
  EXPECT_THAT(Pictured(), ElementsAre(0));
}

}  // namespace
}  // namespace nudge::test
