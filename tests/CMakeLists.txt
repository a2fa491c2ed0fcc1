find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)
include(GoogleTest)

# Tests are quick to run and slow to optimise.
add_compile_options(-O0)

nudge_library(test_support
  SOURCES support/fixtures.cc
  PUBLIC nudge::mlp_runtime GTest::gmock_main)
target_compile_definitions(nudge_test_support PUBLIC NUDGE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

function(nudge_test name)
  cmake_parse_arguments(arg "" "" "SOURCES;LINK" ${ARGN})
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE nudge::test_support ${arg_LINK})
  nudge_warnings(${name})
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 300)
endfunction()

nudge_test(core_test
  SOURCES actor/actor_test.cc dense/kernels_test.cc domain/files_test.cc domain/validation_test.cc
    inversion/invert_test.cc inversion/prefix_test.cc
    policy/aoti_package_test.cc policy/padded_inversion_test.cc policy/policy_test.cc
  LINK nudge::actor nudge::inversion nudge_eigen)

if(NUDGE_LEARNING)
  file(GLOB learning_tests CONFIGURE_DEPENDS actor/*_test.cc)
  list(FILTER learning_tests EXCLUDE REGEX "/actor_test.cc$")
  nudge_test(learning_test
    SOURCES ${learning_tests}
    LINK nudge::learning nudge_eigen rapidcheck torch)
endif()

if(NUDGE_TOOLS)
  file(GLOB system_tests CONFIGURE_DEPENDS
    client/*_test.cc proto/*_test.cc server/*_test.cc sim/*_test.cc storage/*_test.cc)
  nudge_test(system_test
    SOURCES ${system_tests} domain/recordings_test.cc policy/worker_test.cc support/rig.cc
    LINK nudge::client_peer nudge::proto nudge::sim nudge::storage nudge::worker_service
      rapidcheck)
  add_dependencies(system_test nudge-server)
  nudge_test(roster_test SOURCES roster/roster_test.cc LINK nudge::server)
  add_subdirectory(fuzz)

  # Only sanitized builds link these, but every build compiles them.
  add_library(nudge_sanitizer_options OBJECT support/sanitizer_options.cc)
  add_library(nudge_tsan_grpc OBJECT support/tsan_grpc.cc)
  target_link_libraries(nudge_tsan_grpc PRIVATE absl::synchronization gRPC::grpc)
  nudge_warnings(nudge_sanitizer_options)
  nudge_warnings(nudge_tsan_grpc)

  # The programs as users run them, with NumPy and PyTorch as independent witnesses.
  file(GLOB_RECURSE python_tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
  foreach(file IN LISTS python_tests)
    add_test(NAME ${file} COMMAND python -P -m pytest -q -rs tests/${file}
      WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${file} PROPERTIES TIMEOUT 1200 SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped in")
  endforeach()
endif()
