nudge_library(review OPTIMIZE 1
  PUBLIC nudge::tasks
  PRIVATE nudge::pipeline nudge::versions)
