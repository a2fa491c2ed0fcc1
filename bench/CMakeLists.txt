if(NUDGE_LEARNING)
  nudge_program(bench-learner SOURCES learner.cc LINK nudge::learning torch)
endif()
if(NUDGE_TOOLS)
  nudge_library(client_peer SOURCES client_peer.cc PUBLIC nudge::client PRIVATE nudge::proto)
  nudge_program(bench-client SOURCES client.cc LINK nudge::client_peer)
  nudge_program(bench-fleet-load SOURCES fleet_load.cc
    LINK nudge::client nudge::proto CLI11::CLI11 nlohmann_json::nlohmann_json)
endif()
