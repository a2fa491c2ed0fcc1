find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)
include(GoogleTest)

nudge_library(test_support OPTIMIZE 0
  SOURCES support/fixtures.cc support/fixtures.h support/property.h
  PUBLIC nudge::policy GTest::gmock_main)
target_compile_definitions(nudge_test_support PUBLIC NUDGE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# nudge_test(NAME FILES pattern ... LINK ...). Tests are quick to run and slow to optimise.
function(nudge_test name)
  cmake_parse_arguments(arg "" "" "FILES;LINK" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS ${arg_FILES})
  nudge_program(${name} OPTIMIZE 0 SOURCES ${sources} LINK nudge::test_support ${arg_LINK})
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 300)
endfunction()

nudge_test(core_test
  FILES actor/actor_test.cc dense/*.cc domain/*.cc inversion/*.cc policy/*.cc
  LINK nudge::actor nudge_eigen)

if(NUDGE_LEARNING)
  nudge_test(learning_test FILES actor/learning/*.cc LINK nudge::learning nudge_eigen torch)
endif()

if(NUDGE_TOOLS)
  nudge_library(client_peer SOURCES support/client_peer.cc support/client_peer.h
    PUBLIC nudge::client PRIVATE nudge::transport)
  nudge_test(server_test
    FILES server/units/*.cc LINK nudge::console nudge::pipeline nudge::versions rapidcheck)
  nudge_test(system_test
    FILES client/*.cc policy/worker/*.cc server/*.cc sim/*.cc storage/*.cc transport/*.cc support/rig.*
    LINK nudge::client_peer nudge::sim nudge::storage nudge::transport nudge_eigen rapidcheck)
  add_dependencies(system_test nudge-server)
  add_subdirectory(fuzz)

  # Only sanitized builds link these, but every build compiles them.
  add_library(nudge_sanitizer_options OBJECT support/sanitizer_options.cc)
  add_library(nudge_tsan_grpc OBJECT support/tsan_grpc.cc)
  target_link_libraries(nudge_tsan_grpc PRIVATE absl::synchronization gRPC::grpc)

  # The programs as users run them, with NumPy and PyTorch as independent witnesses.
  file(GLOB_RECURSE python_tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
  foreach(file IN LISTS python_tests)
    add_test(NAME ${file} COMMAND python -P -m pytest -q -rs tests/${file}
      WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${file} PROPERTIES TIMEOUT 1200 SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped in")
  endforeach()
endif()
