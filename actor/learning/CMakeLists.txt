nudge_library(learning OPTIMIZE 1
  PUBLIC nudge::actor
  PRIVATE absl::hash torch)
