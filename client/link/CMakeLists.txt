nudge_library(link INSTALL
  PUBLIC nudge::actor
  PRIVATE nudge::transport Threads::Threads)
