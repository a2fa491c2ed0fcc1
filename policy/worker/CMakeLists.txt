nudge_library(worker INSTALL ALSO ../worker_runtime.h
  PUBLIC nudge::policy
  PRIVATE nudge::transport
  HEADERS nudge_eigen)
