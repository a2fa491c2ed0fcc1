nudge_library(server
  SOURCES catalog.cc choice.cc cutting.cc evaluation.cc feature_audit.cc guard.cc ingest.cc inverter.cc
    operations.cc problems.cc pruning.cc publishing.cc task_name.cc upkeep.cc
    operator_service.cc pipeline.cc robot_service.cc roster.cc server.cc stage.cc trainer.cc
  PUBLIC nudge::learning nudge::policy nudge::storage
  PRIVATE gRPC::grpc++_reflection ICU::uc nudge::aoti_runtime nudge::inversion nudge::mlp_runtime nudge::proto
    nudge::worker_runtime nudge_eigen spdlog::spdlog)

nudge_program(nudge-server INSTALL
  SOURCES invert_file.cc main.cc
  LINK nudge::server absl::log_globals absl::log_initialize CLI11::CLI11 spdlog::spdlog)
