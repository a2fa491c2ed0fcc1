#pragma once

#include <span>
#include <vector>

#include "domain/tick.h"
#include "policy/bundle.h"

namespace nudge {

// Tells the pauses in a takeover that teach nothing from those that are meant.
//
// A human tick is *still* if its deltas are about zero and its positions about those of the human
// ticks from a quarter of a second before it to the one after. A *pause* is a run of still ticks:
//
//   the whole takeover, under a second       a tap                 idle
//   at its start, with a move after it       a lead-in             idle
//   anywhere, over ten seconds               a foot left resting   idle
//   any other                                a deliberate wait     taught
//
// If the bundle has no action_kinds, stillness is unknown and nothing is idle.
class IdleRule {
 public:
  explicit IdleRule(const Bundle& bundle);

  // A verdict depends on no tick further away than this.
  int reach() const { return deltas_.empty() ? 0 : longest_wait_ + look_back_ + 2; }

  // Makes the idle among these ticks of one episode kNeither, which no window includes. Returns how
  // many have their final verdict: all with `complete`, which says that no more will follow. The
  // first reach() are only context, unless the episode starts with them.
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
