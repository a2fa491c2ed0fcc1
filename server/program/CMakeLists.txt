nudge_program(nudge-server INSTALL OPTIMIZE 0 FOR demo programs
  LINK nudge::console nudge_quiet_log CLI11::CLI11 spdlog::spdlog tomlplusplus::tomlplusplus)
