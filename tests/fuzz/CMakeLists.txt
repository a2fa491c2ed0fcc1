nudge_library(fuzz_targets OPTIMIZE 0 EXCEPT driver.cc seeds_test.cc
  PUBLIC nudge::test_support
  PRIVATE nudge::client nudge::pipeline nudge::proto)

nudge_test(fuzz_test FILES seeds_test.cc LINK nudge::fuzz_targets)

# Every build compiles the driver, but only the preset asan has libFuzzer to link it with.
add_library(nudge_fuzz_driver OBJECT driver.cc)
target_link_libraries(nudge_fuzz_driver PUBLIC nudge::fuzz_targets)
if(NUDGE_SANITIZE MATCHES "fuzzer")
  add_executable(nudge-fuzz)
  target_link_libraries(nudge-fuzz PRIVATE nudge_fuzz_driver nudge_quiet_log)
  target_link_options(nudge-fuzz PRIVATE -fsanitize=fuzzer)
endif()
