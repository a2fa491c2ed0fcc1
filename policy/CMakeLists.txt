nudge_library(policy INSTALL
  SOURCES action_coding.cc aoti_package.cc bundle.cc inversion_problem.cc locality.cc
    observation_file.cc padded_inversion.cc policy.cc processor.cc
  PUBLIC nudge::domain
  PRIVATE nudge::inversion
  HEADERS nlohmann_json::nlohmann_json nudge_eigen)

if(NUDGE_CLIENT)
  nudge_library(worker_runtime INSTALL
    SOURCES worker_directory.cc worker_field.cc worker_link.cc worker_pool.cc worker_runtime.cc
    PUBLIC nudge::policy
    PRIVATE nudge::inversion nudge::proto
    HEADERS nudge_eigen)
endif()

nudge_library(mlp_runtime INSTALL
  SOURCES mlp_runtime.cc
  PUBLIC nudge::policy
  PRIVATE nudge::dense
  HEADERS nudge_eigen)

if(NUDGE_LEARNING)
  nudge_library(aoti_runtime
    SOURCES aoti_runtime.cc
    PUBLIC nudge::policy
    PRIVATE torch
    HEADERS nudge_eigen)
endif()
