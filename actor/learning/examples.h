// Chooses the teacher's training examples, and the states around which probes are drawn.
#pragma once

#include "actor/learning/critics.h"

namespace nudge {

// States, their noise, and a positive weight each. There may be none.
struct WeightedExamples {
  at::Tensor states;
  at::Tensor noise;
  at::Tensor weight;
};

// Samples the corrections up to the one whose id is `last`. With `critics`, which give each chunk
// an advantage A, chunks that the actor chose are examples too. They keep a correction from
// spreading to states where the robot already does well. The weights are
//
//   a correction      min(1, recorded rows / execute) × clip(exp(2A), 0.05, 3)
//   an actor's chunk  2 clip(2A, 0, 1)
//
// each divided by 1 + (r / R)⁴, where r is the RMS of its noise and R is at least 2. So a
// correction that did better than expected outweighs one that did worse, and the robot imitates
// itself only where it did better than expected. A correction whose episode is still open, or was
// aborted, has A = 0.
WeightedExamples ChooseExamples(const Experience& experience, const Embedding& embedding,
                                std::int64_t last, const Critics* critics,
                                const LearnerOptions& options, at::Generator& random);

// Samples equally many states from the corrections and from the replay, favouring the newest.
at::Tensor SampleStates(const Experience& experience, const Embedding& embedding,
                        at::Generator& random);

}  // namespace nudge
