nudge_library(versions
  PUBLIC nudge::tasks
  PRIVATE nudge::actor)
