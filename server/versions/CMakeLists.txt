nudge_library(versions OPTIMIZE 1
  PUBLIC nudge::tasks
  PRIVATE nudge::actor)
