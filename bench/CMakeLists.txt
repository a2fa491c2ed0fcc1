if(NUDGE_LEARNING)
  nudge_program(bench-learner FOR benchmarks SOURCES learner/timing.cc LINK nudge::learning)
endif()
if(NUDGE_TOOLS)
  nudge_program(bench-choice FOR benchmarks
    SOURCES choice/evaluations.cc choice/evaluations.h choice/main.cc choice/sessions.cc
      choice/sessions.h
    LINK nudge::versions CLI11::CLI11 nlohmann_json::nlohmann_json)
  nudge_program(bench-client FOR benchmarks SOURCES client/timing.cc LINK nudge::client_peer)
  nudge_program(bench-fleet-load FOR benchmarks SOURCES fleet/load.cc
    LINK nudge::client nudge::transport CLI11::CLI11 nlohmann_json::nlohmann_json)
endif()
