#include "actor/learning/regression.h"

#include <algorithm>

namespace nudge {

void Regress(Network& actor, const at::Tensor& inputs, const at::Tensor& noise, UpdateRange range,
             float rate, const std::stop_token& stop) {
  const std::int64_t batches = std::max<std::int64_t>(1, inputs.size(0) / kBatch);
  for (int update = range.first; update < range.last && !stop.stop_requested(); ++update) {
    const std::int64_t first = update % batches * kBatch;
    const at::Tensor error = actor.Forward(inputs.slice(0, first, first + kBatch))
                                 .sub_(noise.slice(0, first, first + kBatch))
                                 .clamp_(-1, 1);
    actor.Descend(error.div_(error.numel()), rate * (range.updates - update) / range.updates);
  }
}

}  // namespace nudge
