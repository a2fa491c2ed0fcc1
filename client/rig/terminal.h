#pragma once

#include <termios.h>

#include <optional>
#include <string>

#include "client/rig/pedal.h"

namespace nudge {

// Keys typed at a terminal, beside a pedal or in its place: s success, f failure, d discard,
// Enter next, q or Ctrl-C quit. A terminal reports no release, so the space bar toggles.
//
// The terminal's echo and line buffering are off until this is destroyed. A pipe also works.
class Terminal {
 public:
  // What Read gives for the arrow keys.
  static constexpr char kUp = 0x11, kDown = 0x12, kRight = 0x13, kLeft = 0x14;

  explicit Terminal(int descriptor = 0);
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal() { Restore(); }

  // Puts the terminal's settings back early.
  void Restore();

  // Reads the terminal as the only pedal, which is lost when its input ends. It never blocks.
  PedalReading Read();

  // Adds the terminal's marks to a real pedal's reading, and leaves control with the pedal.
  PedalReading ReadBeside(PedalReading pedal);

  // The keys that the last Read or ReadBeside received.
  const std::string& typed() const { return typed_; }

  void HandBack() { taken_ = false; }

 private:
  void Take(char byte);

  int descriptor_;
  std::optional<termios> saved_;
  std::string typed_;
  enum class Escape { kNone, kBegun, kSequence } escape_ = Escape::kNone;
  bool taken_ = false;
  bool ended_ = false;
};

}  // namespace nudge
