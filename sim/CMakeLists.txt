file(READ scene.xml scene_xml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS scene.xml)
file(CONFIGURE OUTPUT generated/sim/scene_xml.h @ONLY CONTENT [[
#pragma once
namespace nudge::sim {
inline constexpr char kSceneXml[] = R"xml(@scene_xml@)xml";
}
]])

nudge_library(sim OPTIMIZE g EXCEPT main.cc PUBLIC nudge::client PRIVATE mujoco::mujoco)
target_include_directories(nudge_sim PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

nudge_program(nudge-sim INSTALL OPTIMIZE 0 FOR demo programs SOURCES main.cc
  LINK nudge::sim nudge_quiet_log CLI11::CLI11 nlohmann_json::nlohmann_json)

# nudge-sim looks for its policy relative to itself, in the build folder as after installation.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/nudge)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/policy ${PROJECT_BINARY_DIR}/share/nudge/pick-and-place
  SYMBOLIC)
install(DIRECTORY policy/ DESTINATION share/nudge/pick-and-place)
