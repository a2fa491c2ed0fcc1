if(NUDGE_LEARNING)
  nudge_program(bench-learner SOURCES learner.cc LINK nudge::learning)
endif()
