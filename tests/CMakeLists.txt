find_package(GTest CONFIG REQUIRED)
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
    policy/padded_inversion_test.cc policy/policy_test.cc
  LINK nudge::actor nudge::inversion nudge_eigen)

if(NUDGE_LEARNING)
  nudge_test(learning_test
    SOURCES actor/evidence_test.cc actor/learner_test.cc actor/network_test.cc actor/windows_test.cc
      actor/delay_test.cc actor/idle_test.cc
    LINK nudge::learning torch)
endif()

if(NUDGE_CLIENT)
  nudge_test(rig_test SOURCES client/handover_test.cc client/pedal_test.cc domain/recordings_test.cc LINK nudge::client)
endif()

if(NUDGE_TOOLS)
  nudge_test(system_test
    SOURCES client/chunk_executor_test.cc client/handoff_test.cc client/images_test.cc
      client/robot_test.cc policy/worker_test.cc server/crash_test.cc server/evaluation_test.cc
      server/protocol_test.cc server/session_test.cc sim/scene_test.cc storage/storage_test.cc
      client/runner_test.cc support/rig.cc
    LINK nudge::client_peer nudge::proto nudge::sim nudge::storage nudge::worker_service)
  add_dependencies(system_test nudge-server)

  # The programs as users run them, with NumPy and PyTorch as independent witnesses.
  file(GLOB_RECURSE python_tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
  foreach(file IN LISTS python_tests)
    add_test(NAME ${file} COMMAND python -P -m pytest -q -rs tests/${file}
      WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${file} PROPERTIES TIMEOUT 1200 SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped in")
  endforeach()
endif()
