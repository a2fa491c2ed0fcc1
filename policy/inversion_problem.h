// From recorded actions to the chunk that inversion aims for.
#pragma once

#include "inversion/invert.h"
#include "policy/policy.h"

namespace nudge {

// Fills row `row` of the problem with the window's chunk in the policy's own space.
//
// Noise has to be found for a whole chunk, but a window may have only n < chunk_rows rows. The
// rest are the policy's own, so that it carries on from where it was left. `own` is its plan in the
// robot's units, whose first row stands for the window's last:
//
//   delta      a[n − 1 + k] = own[k]
//   position   a[n − 1 + k] = own[k] + a[n − 1] − own[0]
//
// Those rows are masked in the error. So is a joint that never moved in training, or that hardly
// moved and is now far outside its range. No noise can reach such a value, and trying would spoil
// the other joints, so it is aimed at its training mean.
//
// The rows that are never run are masked too. Unused ones keep what the problem already holds, and
// those before the first row are the earlier actions, of which the oldest is repeated.
//
// The chunk is clipped as the policy's output is. Returns the MSE that this alone costs.
float SetInversionRow(const Bundle& bundle, const Demonstrated& window, std::span<const float> own,
                      int row, InversionProblem& problem);

}  // namespace nudge
