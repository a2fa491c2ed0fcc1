file(GLOB rig CONFIGURE_DEPENDS rig/*.cc rig/*.h)
nudge_library(client INSTALL OPTIMIZE 1 ALSO ${rig}
  PUBLIC nudge::link nudge::worker
  PRIVATE nudge::transport Threads::Threads)

nudge_program(example-robot FOR programs SOURCES examples/robot.cc LINK nudge::client)
nudge_program(example-servo-robot FOR programs SOURCES examples/servo_robot.cc
  LINK nudge::client Threads::Threads)
