nudge_library(versions OPTIMIZE 2
  PUBLIC nudge::tasks
  PRIVATE nudge::actor)
