nudge_library(learning
  SOURCES evidence.cc experience.cc learner.cc network.cc q_learning.cc regression.cc transitions.cc
    idle.cc lessons.cc offset.cc resampling.cc state_policy.cc teacher.cc windows.cc
  PUBLIC nudge::actor
  PRIVATE absl::hash nudge::inversion nudge_eigen torch)
