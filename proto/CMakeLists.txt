set(out ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${out})
set(services operator robot worker)
foreach(name IN ITEMS piece records ${services})
  list(APPEND definitions ${CMAKE_CURRENT_SOURCE_DIR}/nudge/v1/${name}.proto)
  list(APPEND generated ${out}/nudge/v1/${name}.pb.cc ${out}/nudge/v1/${name}.pb.h)
endforeach()
foreach(name IN LISTS services)
  list(APPEND generated ${out}/nudge/v1/${name}.grpc.pb.cc ${out}/nudge/v1/${name}.grpc.pb.h)
endforeach()
add_custom_command(
  OUTPUT ${generated}
  COMMAND protobuf::protoc --proto_path=${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=${out}
    --grpc_out=${out} --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin> ${definitions}
  DEPENDS ${definitions})

nudge_library(proto INSTALL
  SOURCES authorizer.cc channel.cc convert.cc listen_address.cc listener.cc pieces.cc safe_exit.cc
    transport.cc ${generated}
  PUBLIC nudge::access nudge::domain gRPC::grpc++ protobuf::libprotobuf
  PRIVATE OpenSSL::SSL Threads::Threads)
target_include_directories(nudge_proto SYSTEM PUBLIC $<BUILD_INTERFACE:${out}>)
set_source_files_properties(${generated} PROPERTIES COMPILE_OPTIONS "-w;-O1")

if(NUDGE_TOOLS)
  add_library(nudge_quiet_log OBJECT quiet_log.cc)
  target_link_libraries(nudge_quiet_log PUBLIC absl::log_globals absl::log_initialize)
endif()
