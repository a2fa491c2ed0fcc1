// From recorded actions to the chunk that inversion aims for.
#pragma once

#include "inversion/invert.h"
#include "policy/policy.h"

namespace nudge {

// Fills row `row` of the problem with the window's chunk in the policy's own space.
//
// Noise has to be found for a whole chunk, but a window may have only n < chunk_rows rows. The rest
// are filled from the policy's own plan, so that the actor learns to carry on from where the person
// stopped. `own` is that plan in the robot's units, and its first row matches the window's last:
//
//   delta      a[n − 1 + k] = own[k]
//   position   a[n − 1 + k] = own[k] + a[n − 1] − own[0]
//
// Those rows are masked in the error. So is a joint that never moved in training, or that hardly
// moved and is now far outside its range. No noise can reach such a value, and trying would spoil
// the other joints, so it is aimed at its training mean.
//
// Rows that are never executed are masked too. The `unused_rows` keep what the problem already
// holds. The `first_row` rows get the earlier actions, whose oldest is repeated if too few exist.
//
// The chunk is clipped as the policy's output is. Returns the MSE that this alone costs.
float SetInversionRow(const Bundle& bundle, const Demonstrated& window, std::span<const float> own,
                      int row, InversionProblem& problem);

}  // namespace nudge
