nudge_program(nudge INSTALL OPTIMIZE 0 FOR programs
  LINK nudge::client nudge::offline nudge_quiet_log CLI11::CLI11 nlohmann_json::nlohmann_json)
