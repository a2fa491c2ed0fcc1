nudge_library(worker INSTALL OPTIMIZE 1 ALSO ../worker_runtime.h
  PUBLIC nudge::policy
  PRIVATE nudge::transport
  HEADERS nudge_eigen)
