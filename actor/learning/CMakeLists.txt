nudge_library(learning OPTIMIZE 1
  PUBLIC nudge::actor nudge::inversion
  PRIVATE absl::hash nudge_eigen torch)
