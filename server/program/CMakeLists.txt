nudge_library(server_program
  SOURCES access_command.cc policy_commands.cc serve_command.cc settings.cc
  PUBLIC nudge::server CLI11::CLI11
  PRIVATE nudge::access nudge::console spdlog::spdlog tomlplusplus::tomlplusplus)
target_link_libraries(nudge-server PRIVATE nudge::server_program)
