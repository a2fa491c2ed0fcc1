nudge_program(nudge INSTALL COLD FOR programs
  LINK nudge::client nudge::offline nudge_quiet_log CLI11::CLI11 nlohmann_json::nlohmann_json)
