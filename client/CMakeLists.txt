nudge_library(client INSTALL
  SOURCES backlog.cc chunk_executor.cc operator.cc operator_link.cc receipts.cc robot.cc runner.cc
    spool.cc spool_file.cc spool_folder.cc spool_orphans.cc uplink.cc uplink_stream.cc
  PUBLIC nudge::actor nudge::mlp_runtime nudge::worker_runtime
  PRIVATE nudge::proto Threads::Threads)

target_sources(nudge_client PRIVATE
  rig/clutch.cc rig/handover.cc rig/input_devices.cc rig/keys.cc rig/parking.cc rig/pedal.cc
  rig/range_check.cc rig/supervision.cc rig/terminal.cc)

nudge_library(worker_service
  SOURCES worker_queue.cc worker_service.cc
  PUBLIC nudge::policy nudge_eigen
  PRIVATE nudge::inversion nudge::proto)

nudge_program(example-robot SOURCES examples/robot.cc LINK nudge::client)
nudge_program(example-servo-robot SOURCES examples/servo_robot.cc LINK nudge::client Threads::Threads)

if(NUDGE_TOOLS)
  add_subdirectory(cli)
endif()
