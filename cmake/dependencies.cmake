find_package(absl CONFIG REQUIRED)
find_package(Eigen3 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(Threads REQUIRED)

if(NUDGE_CLIENT)
  include(${CMAKE_CURRENT_LIST_DIR}/find_grpc.cmake)
endif()
if(NUDGE_LEARNING)
  find_package(Torch CONFIG REQUIRED)
endif()
if(NUDGE_TOOLS)
  find_package(CLI11 CONFIG REQUIRED)
  find_package(mujoco CONFIG REQUIRED)
  find_package(spdlog CONFIG REQUIRED)
  find_package(SQLite3 REQUIRED)
endif()

# Eigen's allocator depends on the vector instructions it is compiled for. Our copy gets a
# namespace of its own, so that it cannot merge with that of a robot built with -march=native.
add_library(nudge_eigen INTERFACE)
target_link_libraries(nudge_eigen INTERFACE Eigen3::Eigen)
target_compile_definitions(nudge_eigen INTERFACE Eigen=NudgeEigen)
