#pragma once

#include <termios.h>

#include <optional>
#include <string>

#include "client/rig/pedal.h"

namespace nudge {

// Keys typed at a terminal, beside a pedal or in its place: s success, f failure, d discard,
// Enter next, q or Ctrl-C quit. A terminal reports no release, so the space bar toggles.
//
// The terminal neither echoes nor waits for a line until this is destroyed. A pipe serves too.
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

  // The terminal as the only pedal. It is lost when its input ends. Neither call blocks.
  PedalReading Read();

  // Adds the terminal's marks to a real pedal's reading, and leaves control with the pedal.
  PedalReading ReadBeside(PedalReading pedal);

  // All that was typed before the last reading and since the one before.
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
