nudge_library(aoti
  PUBLIC nudge::policy
  PRIVATE torch
  HEADERS nudge_eigen)
