nudge_library(inversion INSTALL
  SOURCES anderson.cc candidates.cc invert.cc prefix.cc reverse.cc sampler.cc
  PUBLIC nudge::domain
  HEADERS nudge_eigen)
