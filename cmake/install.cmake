# The CMake package for a C++ robot: find_package(nudge), then link nudge::client.
if(NOT NUDGE_CLIENT)
  return()
endif()

file(GLOB rig_headers RELATIVE ${PROJECT_SOURCE_DIR} client/rig/*.h)
foreach(header IN ITEMS ${rig_headers}
    actor/actor.h client/chunk_executor.h client/error.h client/handoff.h client/link/options.h
    client/link/status.h client/operator.h client/robot.h client/runner.h client/worker_plan.h
    dense/activation.h dense/mlp.h domain/episodes_file.h domain/jpeg.h domain/policy_spec.h
    domain/recording.h domain/reports.h domain/tensor_file.h domain/tick.h domain/waiting.h
    inversion/options.h inversion/prefix_options.h policy/action_coding.h policy/bundle.h
    policy/locality.h policy/mlp_runtime.h policy/policy.h policy/worker_runtime.h)
  cmake_path(GET header PARENT_PATH folder)
  install(FILES ${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/nudge/${folder})
endforeach()
install(DIRECTORY proto/nudge DESTINATION ${CMAKE_INSTALL_DATADIR}/nudge/proto)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(nudge-config-version.cmake COMPATIBILITY SameMinorVersion)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/nudge)
install(EXPORT nudge NAMESPACE nudge:: FILE nudge-targets.cmake DESTINATION ${package_folder})
install(FILES cmake/nudge-config.cmake cmake/find_grpc.cmake
  ${PROJECT_BINARY_DIR}/nudge-config-version.cmake DESTINATION ${package_folder})
