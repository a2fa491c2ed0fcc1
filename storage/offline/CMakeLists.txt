nudge_library(offline
  PUBLIC nudge::domain)
