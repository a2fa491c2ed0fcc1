nudge_program(nudge INSTALL
  SOURCES commands.cc help.cc interaction.cc main.cc pedal_command.cc restore.cc table.cc
  LINK nudge::client CLI11::CLI11 nlohmann_json::nlohmann_json)
