# The page's files become string literals, so the server is all that has to be installed.
file(GLOB web_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/web web/*)
set(assets "")
foreach(name IN LISTS web_files)
  file(READ web/${name} text)
  string(APPEND assets "{\"${name}\", R\"asset(${text})asset\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS web/${name})
endforeach()
file(CONFIGURE OUTPUT assets.cc @ONLY CONTENT [[
#include "server/console/assets.h"
std::span<const nudge::console::Asset> nudge::console::Assets() {
  static constexpr Asset kAssets[] = {@assets@};
  return kAssets;
}
]])

nudge_library(console OPTIMIZE 0 ALSO ${CMAKE_CURRENT_BINARY_DIR}/assets.cc
  PUBLIC nudge::versions nudge::server nudge::transport
  PRIVATE OpenSSL::SSL ${PROMETHEUS_LIBRARY} spdlog::spdlog
  HEADERS nlohmann_json::nlohmann_json)
target_include_directories(nudge_console SYSTEM PRIVATE
  ${HTTPLIB_INCLUDE_DIR} ${PROMETHEUS_INCLUDE_DIR})
