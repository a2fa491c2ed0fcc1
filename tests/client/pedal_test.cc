#include "client/rig/pedal.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>

#include "client/rig/terminal.h"
#include "tests/support/fixtures.h"

namespace nudge::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

// Answers the two ioctls. The listing and the events take the real path.
struct Kernel : InputSystem {
  using InputSystem::InputSystem;
  int Grab(int) override { return ++grabs, grab_error; }
  int ReadKeysDown(int, KeySet& keys) override { return keys = down, 0; }

  KeySet down;
  int grab_error = 0;
  int grabs = 0;
};

class PedalTest : public testing::Test {
 protected:
  PedalTest() { Plug("event3"); }
  ~PedalTest() override { close(wire_); }

  // By default it has the keys from Esc to F5.
  void Describe(const std::string& node, const std::string& name, const std::string& vendor,
                const std::string& keys = "fffffffffffffffe") {
    const auto about = folder_ / "sys/class/input" / node / "device";
    for (const char* part : {"id", "capabilities"}) create_directories(about / part);
    std::ofstream(about / "name") << name << '\n';
    std::ofstream(about / "id/vendor") << vendor << '\n';
    std::ofstream(about / "id/product") << "b001\n";
    std::ofstream(about / "capabilities/key") << keys << '\n';
    create_directories(folder_ / "dev/input");
    mkfifo((folder_ / "dev/input" / node).c_str(), 0600);
  }

  void Plug(const std::string& node) {
    Describe(node_ = node, "HID 3553:b001", "3553");
    wire_ = open((folder_ / "dev/input" / node).c_str(), O_RDWR);
  }

  void Unplug() {
    close(std::exchange(wire_, -1));
    remove_all(folder_ / "sys/class/input" / node_);
    remove(folder_ / "dev/input" / node_);
  }

  void Send(int type, int code, int value) {
    input_event event = {.type = __u16(type), .code = __u16(code), .value = value};
    event.input_event_sec = ms_ / 1000;
    event.input_event_usec = ms_ % 1000 * 1000;
    ASSERT_EQ(write(wire_, &event, sizeof(event)), sizeof(event));
  }

  void Key(int code, int value, int after_ms = 1) {
    ms_ += after_ms;
    Send(EV_MSC, MSC_SCAN, 0x70005);
    Send(EV_KEY, code, value);
    Send(EV_SYN, SYN_REPORT, 0);
  }

  PedalReading Read(Pedal& pedal, int after_ms = 1) {
    return pedal.Read(Pedal::Clock::time_point(std::chrono::milliseconds(ms_ += after_ms)));
  }

  // Once any release has had time to count.
  Control Settled(Pedal& pedal) { return Read(pedal), Read(pedal, 600).control; }

  auto Refused(const PedalOptions& options = {}) {
    return [this, options] { const Pedal pedal(options, kernel_); };
  }

  TempFolder folder_;
  std::shared_ptr<Kernel> kernel_ = std::make_shared<Kernel>(folder_ / "");
  std::string node_;
  int wire_ = -1;
  int ms_ = 0;
};

TEST_F(PedalTest, IsFoundAmongOtherDevicesAndGrabbed) {
  Describe("event0", "AT keyboard", "0001");
  Describe("event4", "HID 3553:b001 Mouse", "3553", "70000 0 0 0 0");
  const Pedal pedal({}, kernel_);
  EXPECT_EQ(pedal.path().filename(), "event3");
  EXPECT_EQ(kernel_->grabs, 1);
  EXPECT_TRUE(kernel_->List().back().keys[BTN_LEFT]);
}

TEST_F(PedalTest, HoldsThroughBouncesAndRepeats) {
  Pedal pedal({}, kernel_);
  EXPECT_EQ(Read(pedal).control, Control::kPolicy);
  for (const int value : {1, 0, 1, 0, 1, 2, 2, 0, 1, 0}) {
    Key(KEY_B, value);
    EXPECT_EQ(Read(pedal).control, Control::kHuman);
  }
  EXPECT_EQ(Settled(pedal), Control::kPolicy);
  Key(KEY_B, 2);
  EXPECT_EQ(Read(pedal).control, Control::kPolicy);
}

TEST_F(PedalTest, MarksOnceForEachRealPress) {
  Pedal pedal({}, kernel_);
  for (const int value : {1, 0, 1, 2, 2, 0}) Key(KEY_C, value);
  Key(KEY_A, 1);
  Key(KEY_C, 1, 80);
  EXPECT_THAT(Read(pedal).marks,
              ElementsAre(KeyRole::kSuccess, KeyRole::kFailure, KeyRole::kSuccess));
  EXPECT_THAT(Read(pedal).marks, IsEmpty());
}

TEST_F(PedalTest, TogglesOnARemappedKey) {
  Pedal pedal({.keys = "takeover=c", .toggle = true}, kernel_);
  for (const Control expected : {Control::kHuman, Control::kPolicy}) {
    for (const int value : {1, 0, 1, 2, 0}) Key(KEY_C, value);
    EXPECT_EQ(Settled(pedal), expected);
  }
  Key(KEY_B, 1);
  EXPECT_EQ(Settled(pedal), Control::kPolicy);
}

TEST_F(PedalTest, ATakeoverThatIsOverWithinOneReadingStillCounts) {
  for (const bool toggle : {false, true}) {
    Pedal pedal({.toggle = toggle}, kernel_);
    for (const int value : {1, 0, 1, 0}) Key(KEY_B, value, 100);
    EXPECT_EQ(Read(pedal, 2000).control, Control::kHuman);
    EXPECT_EQ(Settled(pedal), Control::kPolicy);
  }
}

TEST_F(PedalTest, NamesAKeyWithNoRole) {
  Pedal pedal({}, kernel_);
  Key(KEY_X, 1);
  EXPECT_THAT(Read(pedal).notice, HasSubstr("'x'"));
}

TEST_F(PedalTest, AsksForTheKeysOnOpeningAndAfterDroppedEvents) {
  kernel_->down[KEY_B] = true;
  Pedal pedal({}, kernel_);
  EXPECT_EQ(Settled(pedal), Control::kHuman);
  for (const bool down : {true, false, true}) {
    kernel_->down[KEY_B] = down;
    Send(EV_SYN, SYN_DROPPED, 0);
    Key(KEY_B, !down);  // the rest of a broken packet
    EXPECT_EQ(Settled(pedal), down ? Control::kHuman : Control::kPolicy);
  }
}

TEST_F(PedalTest, UnpluggedWhileHeldItNeverHandsBack) {
  Pedal pedal({}, kernel_);
  Key(KEY_B, 1);
  Key(KEY_B, 0, 300);  // the kernel reports a release on unplugging
  EXPECT_EQ(Read(pedal).control, Control::kHuman);
  Unplug();
  EXPECT_EQ(Read(pedal, 100).control, Control::kNeither);
  Describe("event3", "AT keyboard", "0001");  // takes its number
  EXPECT_EQ(Settled(pedal), Control::kNeither);
  EXPECT_EQ(kernel_->grabs, 1);

  Plug("event7");
  EXPECT_EQ(Settled(pedal), Control::kNeither);
  EXPECT_THAT(Read(pedal).problem, HasSubstr("press it"));
  Key(KEY_B, 1);
  EXPECT_EQ(Read(pedal).control, Control::kHuman);
  Key(KEY_B, 0);
  EXPECT_EQ(Settled(pedal), Control::kPolicy);
}

TEST_F(PedalTest, AGamepadIsLeftToItsTeleoperatorToo) {
  Describe("event7", "Xbox controller", "045e", "7cdb000000000000 0 0 0 0");
  const Pedal pedal({.device = folder_ / "dev/input/event7"}, kernel_);
  EXPECT_EQ(kernel_->grabs, 0);
}

TEST_F(PedalTest, AGrabbedKeyboardCanStillQuit) {
  Pedal pedal({}, kernel_);
  Key(KEY_LEFTCTRL, 1);
  Key(KEY_C, 1);
  EXPECT_THAT(Read(pedal).marks, ElementsAre(KeyRole::kQuit));
}

TEST_F(PedalTest, ErrorsSayHowToFixThem) {
  const auto says = [](const char* text) { return ThrowsMessage<Error>(HasSubstr(text)); };
  EXPECT_THAT(Refused({.device = folder_ / "absent"}), says("nudge pedal --list"));
  EXPECT_THAT(Refused({.keys = "takeover=banana"}), says("no key 'banana'"));
  EXPECT_THAT(Refused({.keys = "jump=a"}), says("ROLE=KEY"));
  EXPECT_THAT(Refused({.keys = "takeover=btn_south"}), says("has no takeover key"));
  kernel_->grab_error = EACCES;
  EXPECT_THAT(Refused(), says("70-nudge-pedal.rules"));
  kernel_->grab_error = EBUSY;
  EXPECT_THAT(Refused(), says("another program"));
  EXPECT_THAT(
      [&] { const Pedal pedal({.device = folder_ / "sys/class/input/event3/device/name"}); },
      says("not an input device"));
  Unplug();
  EXPECT_THAT(Refused(), says("plug one in"));
  Plug("event3");
  Describe("event5", "Some Foot Pedal", "1234");
  EXPECT_THAT(Refused(), says("several"));
}

TEST(Keys, HaveTheKernelsNames) {
  for (const auto& [code, name] : std::map<int, std::string>{{KEY_B, "b"},
                                                             {KEY_F10, "f10"},
                                                             {KEY_DELETE, "delete"},
                                                             {KEY_F24, "f24"},
                                                             {BTN_START, "btn_start"},
                                                             {KEY_MUTE, "code_113"}}) {
    EXPECT_EQ(KeyName(code), name);
    EXPECT_EQ(ParseKeyMap("takeover=" + name).at(code), KeyRole::kTakeover);
  }
}

TEST(Terminal, TogglesMarksAndIsLostAtItsEnd) {
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  Terminal terminal(ends[0]);
  ASSERT_EQ(write(ends[1], " \x1b[Ds", 5), 5);
  const PedalReading reading = terminal.Read();
  EXPECT_EQ(reading.control, Control::kHuman);
  EXPECT_THAT(reading.marks, ElementsAre(KeyRole::kSuccess));  // the arrow's D discards nothing
  EXPECT_THAT(terminal.typed(), ElementsAre(' ', Terminal::kLeft, 's'));
  ASSERT_EQ(write(ends[1], "\x1b[[D", 4), 4);
  EXPECT_THAT(terminal.Read().marks, ElementsAre());  // nor does the D of F4
  ASSERT_EQ(write(ends[1], "   ", 3), 3);             // hands back, takes over and hands back
  EXPECT_EQ(terminal.Read().control, Control::kHuman);
  EXPECT_EQ(terminal.Read().control, Control::kPolicy);
  close(ends[1]);
  EXPECT_EQ(terminal.Read().control, Control::kNeither);
  close(ends[0]);
}

}  // namespace
}  // namespace nudge::test
