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
  float spread = 0.3f;

  // These keep the actor smooth between the few states that it has been shown. Inputs are jittered
  // in every direction, by standard deviations of each feature, and more along the directions in
  // which the data varies, which spares differences such as that of hand and object. All fade once
  // there are more corrections than `few_corrections`.
  float input_jitter = 0.1f;
  float data_jitter = 0.2f;
  float weight_decay = 1;
  float few_corrections = 200;

  // An error past this counts linearly. Where a state has two right answers, or a target is far
  // out, the actor then follows the majority and does not settle in between.
  float huber_error = 0.5f;

  // People react late, so this many chunks before a takeover are taught its first correction.
  int chunks_before_takeover = 2;

  // Rows that were filled or never ran still shape the rows that do, so they count a little.
  float filled_row_weight = 0.1f;

  // A round's updates grow with its new data, within bounds that keep it under a few seconds.
  float sft_updates_per_correction = 8;
  float q_updates_per_transition = 2;
  int min_updates = 100;
  int max_updates = 4000;
  float actor_rate = 1e-3f;
  float critic_rate = 1e-3f;

  // A reward this far ahead is worth 1/e of one now. In seconds, so that it suits any tick rate.
  float reward_horizon_seconds = 10;

  // Rounds are short, so the target critics must follow within tens of updates.
  float target_rate = 0.05f;

  // With fewer transitions the critics' slopes are only noise.
  int min_transitions = 64;

  // The trust region: a round moves the mean by `q_step` times the critics' slope (with values
  // scaled to a range of 1), and by at most `q_radius` in RMS.
  float q_step = 2;
  float q_radius = 0.3f;

  std::uint64_t seed = 1;
};

}  // namespace nudge
