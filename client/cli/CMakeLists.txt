nudge_program(nudge INSTALL
  SOURCES commands.cc main.cc pedal_command.cc table.cc
  LINK nudge::client CLI11::CLI11 nlohmann_json::nlohmann_json)
