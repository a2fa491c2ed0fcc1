#pragma once

namespace nudge {

struct PrefixOptions {
  enum class Solver {
    kDefault,
    kPaper,  // PAINT as published (arXiv 2606.19774)
    kNone,   // the draw is decoded unchanged, so the actions may jump between chunks
  };

  Solver solver = Solver::kDefault;

  // A prefix that the decode misses by more, as an RMS in the policy's scaled units, counts as not
  // inverted. On policies that suit the method a typical gap is a tenth of this.
  float max_gap = 0.25f;
};

}  // namespace nudge
