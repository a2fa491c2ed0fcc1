nudge_library(aoti OPTIMIZE 1
  PUBLIC nudge::policy
  PRIVATE torch
  HEADERS nudge_eigen)
