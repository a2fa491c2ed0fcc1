#include "client/rig/terminal.h"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <map>
#include <utility>

#include "absl/strings/ascii.h"

namespace nudge {

Terminal::Terminal(int descriptor) : descriptor_(descriptor) {
  termios mode = {};
  if (tcgetattr(descriptor_, &mode) != 0) return;
  saved_ = mode;
  // Without ISIG, Ctrl-C is a key like q, so the program shuts down cleanly.
  mode.c_lflag &= ~(ICANON | ECHO | ISIG);
  mode.c_iflag &= ~IXON;  // Ctrl-S would block the control loop at its next status line
  mode.c_cc[VMIN] = 1;
  mode.c_cc[VTIME] = 0;
  tcsetattr(descriptor_, TCSAFLUSH, &mode);  // an Enter typed ahead must not start a robot
}

void Terminal::Restore() {
  if (saved_) tcsetattr(descriptor_, TCSANOW, &*saved_);
  saved_.reset();
}

void Terminal::Take(char byte) {
  if (byte == '\x1b') {
    escape_ = Escape::kBegun;
  } else if (escape_ == Escape::kBegun && (byte == '[' || byte == 'O')) {
    escape_ = Escape::kSequence;
  } else if (escape_ != Escape::kSequence) {
    escape_ = Escape::kNone;
    typed_ += absl::ascii_tolower(byte);
  } else if (byte >= '@' && byte != '[') {  // a Linux console's F4 is ESC [ [ D
    escape_ = Escape::kNone;
    if (byte >= 'A' && byte <= 'D') typed_ += static_cast<char>(kUp + (byte - 'A'));
  }
}

PedalReading Terminal::Read() {
  static const std::map<char, KeyRole> marks = {{'s', KeyRole::kSuccess}, {'f', KeyRole::kFailure},
                                                {'d', KeyRole::kDiscard}, {'\n', KeyRole::kNext},
                                                {'q', KeyRole::kQuit},    {'\x03', KeyRole::kQuit}};
  typed_.clear();
  if (pollfd waiting = {descriptor_, POLLIN, 0}; !ended_ && poll(&waiting, 1, 0) > 0) {
    std::array<char, 256> bytes;
    const ssize_t count = read(descriptor_, bytes.data(), bytes.size());
    ended_ = count == 0 || (count < 0 && errno != EINTR && errno != EAGAIN);
    for (ssize_t i = 0; i < count; ++i) Take(bytes[i]);
  }
  PedalReading reading;
  bool took_over = false;  // it counts for one reading even if it was handed back since
  for (const char key : typed_) {
    if (key == ' ') taken_ = !taken_;
    if (key == ' ' && taken_ && !std::exchange(took_over, true)) {
      reading.marked_first = !reading.marks.empty();
    }
    if (const auto mark = marks.find(key); mark != marks.end()) {
      reading.marks.push_back(mark->second);
    }
  }
  reading.control = taken_ || took_over ? Control::kHuman : Control::kPolicy;
  if (ended_) reading.control = Control::kNeither;
  if (ended_) reading.problem = "the terminal's input has ended";
  return reading;
}

PedalReading Terminal::ReadBeside(PedalReading pedal) {
  for (const KeyRole mark : Read().marks) pedal.marks.push_back(mark);
  if (typed_.find(' ') != std::string::npos) {
    pedal.notice = "ignored the space bar: the pedal takes over";
  }
  return pedal;
}

}  // namespace nudge
