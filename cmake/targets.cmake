# What `./run` builds before any command but the tests.
add_custom_target(programs)

function(nudge_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
endfunction()

# nudge_library(NAME [INSTALL] SOURCES ... [PUBLIC ...] [PRIVATE ...]) makes nudge::NAME.
# PRIVATE dependencies that are only headers go in HEADERS, so that users need not have them.
function(nudge_library name)
  cmake_parse_arguments(arg "INSTALL" "" "SOURCES;PUBLIC;PRIVATE;HEADERS" ${ARGN})
  set(target nudge_${name})
  add_library(${target} STATIC ${arg_SOURCES})
  add_library(nudge::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/nudge>)
  target_link_libraries(${target} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  foreach(dependency IN LISTS arg_HEADERS)
    target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:${dependency}>)
  endforeach()
  nudge_warnings(${target})
  if(arg_INSTALL)
    install(TARGETS ${target} EXPORT nudge)
  endif()
endfunction()

# nudge_program(NAME [INSTALL] SOURCES ... LINK ...)
function(nudge_program name)
  cmake_parse_arguments(arg "INSTALL" "" "SOURCES;LINK" ${ARGN})
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LINK})
  target_compile_definitions(${name} PRIVATE NUDGE_VERSION="${PROJECT_VERSION}")
  nudge_warnings(${name})
  add_dependencies(programs ${name})
  if(arg_INSTALL)
    install(TARGETS ${name})
  endif()
endfunction()
