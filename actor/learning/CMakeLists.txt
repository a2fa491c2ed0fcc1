nudge_library(learning
  PUBLIC nudge::actor nudge::inversion
  PRIVATE absl::hash nudge_eigen torch)
