#pragma once

#include <cstdint>
#include <string>

namespace nudge {

struct LearnerOptions {
  // As LibTorch names it, such as "cpu" or "cuda:0".
  std::string device = "cpu";

  // Lets the hidden layers compute in bfloat16 where the processor has it.
  bool mixed_precision = true;

  // Of both hidden layers, in the actor and in the critics.
  int width = 256;
  int batch = 128;

  // The deviation that a version explores with. Q-learning needs some, and the prior's 1 would
  // undo much of what a correction taught.
  float spread = 0.2f;

  // The corrections and the transitions in memory each stay below this, by losing their oldest.
  std::size_t most_bytes = 96 << 20;

  // The teacher's kernel falls to 1/e at this distance, where the data has a deviation of 1 in
  // all. An example of weight 1 is trusted as if it had this much variance beside the kernel's 1.
  float kernel_length = 3;
  float example_variance = 0.06f;

  // The teacher's time grows with the cube of its examples. Past this many it takes the newest
  // corrections, and a sample of the rest by weight.
  int most_examples = 1024;
  int newest_examples = 256;

  // Noise of this RMS weighs half. Larger noise is mostly from recoveries far off the policy's
  // path, which would otherwise outweigh all that is near it.
  float doubtful_noise = 2;

  // The state's offset is fitted to this many examples. Its penalty falls with the root of the
  // examples' weight. It is used only if it removes this share of the loss, since carrying noise
  // between states is not exact.
  int offset_examples = 96;
  int offset_iterations = 3;
  float offset_penalty = 1.2f;
  float offset_least_gain = 0.05f;

  // The actor is taught at this many probes at a time. They lie around the states that were seen,
  // up to this far along the difference of two others and by each feature's own deviation.
  int probes = 2048;
  int updates_per_probe_set = 400;
  float probe_reach = 1;
  float probe_jitter = 0.1f;

  // People react late, so the chunk that a takeover cut short is taught its first correction.
  // That takeover also costs the chunks before it a share of their return.
  float takeover_cost = 0.3f;

  // With rewards, an example weighs as the square of its return, so that corrections which led
  // nowhere give way to those that worked. None is ever dropped.
  float least_weight = 0.04f;

  // Of the robot's own chunks, which keep corrections from spreading to where it does well.
  // Together they weigh at most this much for each correction, so that none is drowned.
  float own_weight = 2;
  float most_own_weight = 4;

  // A round's updates grow with its new data, within bounds that keep it under a few seconds.
  float sft_updates_per_correction = 6;
  float q_updates_per_transition = 2;
  int min_updates = 400;
  int min_critic_updates = 60;
  int max_updates = 4000;
  float actor_rate = 4e-3f;
  float critic_rate = 1e-3f;

  // A reward this far ahead is worth 1/e of one now. In seconds, so that it suits any tick rate.
  float reward_horizon_seconds = 60;

  // Rounds are short, so the target critics must follow within tens of updates.
  float target_rate = 0.05f;

  // With fewer transitions the critics' slopes are only noise.
  int min_transitions = 64;

  // The trust region: a round moves the noise by `q_step` times the critics' slope (with values
  // scaled to a range of 1), and by at most `q_radius` in RMS.
  float q_step = 2;
  float q_radius = 0.15f;

  std::uint64_t seed = 1;
};

}  // namespace nudge
