set(out ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${out})
set(services operator robot worker)
foreach(name IN ITEMS piece records ${services})
  list(APPEND definitions ${CMAKE_CURRENT_SOURCE_DIR}/nudge/v1/${name}.proto)
  # Each of these defines tables of the same names.
  set_source_files_properties(${out}/nudge/v1/${name}.pb.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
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

nudge_library(proto INSTALL OPTIMIZE 1 ALSO ${generated}
  PUBLIC nudge::domain gRPC::grpc++ protobuf::libprotobuf)
target_include_directories(nudge_proto SYSTEM PUBLIC $<BUILD_INTERFACE:${out}>)
target_compile_options(nudge_proto PRIVATE -w)
