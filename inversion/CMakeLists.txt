nudge_library(inversion INSTALL
  PUBLIC nudge::domain
  HEADERS nudge_eigen)
