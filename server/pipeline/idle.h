#pragma once

#include <span>
#include <vector>

#include "domain/tick.h"
#include "policy/bundle.h"

namespace nudge {

// Distinguishes accidental pauses in a takeover, which are left out of training, from deliberate
// ones.
//
// A takeover tick is *still* if its delta actions are about zero, and its position actions are
// about the same as those of the takeover ticks from a quarter of a second before it to one tick
// after it. A *pause* is a run of still ticks:
//
//   the whole takeover, under a second       a tap                 idle
//   at its start, with a move after it       a lead-in             idle
//   anywhere, over ten seconds               a foot left resting   idle
//   any other                                a deliberate wait     trained on
//
// If the bundle has no action_kinds, stillness is unknown and nothing is idle.
class IdleRule {
 public:
  explicit IdleRule(const Bundle& bundle);

  // Whether a tick is idle depends on no tick further away than this.
  int reach() const { return deltas_.empty() ? 0 : longest_wait_ + look_back_ + 2; }

  // Sets the idle ticks of one episode to kNeither, which keeps them out of every window. Returns
  // how many ticks have been decided for good. That is all of them if `complete`, which means that
  // no more will follow. The first reach() ticks are only context, unless the episode starts with
  // them.
  int Apply(std::span<Tick> ticks, bool complete) const;

 private:
  bool Still(std::span<const Tick> ticks, int at) const;

  std::vector<bool> deltas_;
  std::vector<float> tolerances_;
  int look_back_;  // these three are in ticks
  int shortest_stop_;
  int longest_wait_;
};

}  // namespace nudge
