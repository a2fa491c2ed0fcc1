nudge_library(offline OPTIMIZE 0
  PUBLIC nudge::domain)
