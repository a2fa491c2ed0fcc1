nudge_library(inversion INSTALL
  SOURCES anderson.cc invert.cc sampler.cc
  PUBLIC nudge::domain
  HEADERS nudge_eigen)
