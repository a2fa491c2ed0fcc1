nudge_library(policy INSTALL EXCEPT worker_runtime.h
  PUBLIC nudge::domain nudge::inversion
  PRIVATE nudge::dense
  HEADERS nlohmann_json::nlohmann_json nudge_eigen)
