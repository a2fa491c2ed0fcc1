nudge_library(transport INSTALL EXCEPT quiet_log.cc
  PUBLIC nudge::proto
  PRIVATE OpenSSL::SSL Threads::Threads
  HEADERS nlohmann_json::nlohmann_json)

if(NUDGE_TOOLS)
  add_library(nudge_quiet_log OBJECT quiet_log.cc)
  target_link_libraries(nudge_quiet_log PUBLIC absl::log_globals absl::log_initialize)
endif()
