# What `./run` builds for the demo, for a benchmark, and for any other command but the tests.
add_custom_target(demo)
add_custom_target(programs)
add_custom_target(benchmarks)
add_dependencies(benchmarks programs)

# Gives a target its sources and this project's settings.
#
# The source tree is not on the include path. Each target's headers are linked into a folder of its
# own, which only the targets that link it get, so an include that breaks the layers does not compile.
function(nudge_sources target)
  cmake_parse_arguments(arg "" "OPTIMIZE" "SOURCES;EXCEPT;ALSO" ${ARGN})
  if(NOT arg_SOURCES)
    file(GLOB arg_SOURCES CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cc *.h)
    list(REMOVE_ITEM arg_SOURCES ${arg_EXCEPT} "")
  endif()
  set(links ${PROJECT_BINARY_DIR}/include/${target})
  file(REMOVE_RECURSE ${links})
  foreach(source IN LISTS arg_SOURCES arg_ALSO)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    target_sources(${target} PRIVATE ${source})
    cmake_path(IS_PREFIX PROJECT_BINARY_DIR ${source} generated)
    if(source MATCHES "\\.h$" AND NOT generated)
      cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE name)
      cmake_path(GET name PARENT_PATH folder)
      file(MAKE_DIRECTORY ${links}/${folder})
      file(CREATE_LINK ${source} ${links}/${name} SYMBOLIC)
    endif()
  endforeach()
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${links}>)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers
    $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>) # GCC treats a unity build's files as headers
  # Most of a file's time goes into the libraries' headers, so a target is compiled as one file.
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${NUDGE_UNITY} UNITY_BUILD_BATCH_SIZE 0)
  if(DEFINED arg_OPTIMIZE)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O${arg_OPTIMIZE}>)
  endif()
endfunction()

# nudge_library(NAME [INSTALL] [PUBLIC ...] [PRIVATE ...] [HEADERS ...]) makes nudge::NAME from the
# files of this folder. PRIVATE dependencies that are only headers go in HEADERS, so that users need
# not have them. It and nudge_program also take:
#
#   SOURCES ...   these files, and not the folder's
#   EXCEPT ...    leave these out
#   ALSO ...      add these
#   OPTIMIZE N    a lower level (1, g or 0) that compiles faster, for code that is not a bottleneck
function(nudge_library name)
  cmake_parse_arguments(arg "INSTALL" "OPTIMIZE" "SOURCES;EXCEPT;ALSO;PUBLIC;PRIVATE;HEADERS" ${ARGN})
  set(target nudge_${name})
  add_library(${target} STATIC)
  add_library(nudge::${name} ALIAS ${target})
  nudge_pass_sources(${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/nudge>)
  target_link_libraries(${target} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  foreach(dependency IN LISTS arg_HEADERS)
    target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:${dependency}>)
  endforeach()
  if(arg_INSTALL)
    install(TARGETS ${target} EXPORT nudge)
  endif()
endfunction()

# nudge_program(NAME [INSTALL] [FOR demo|programs|benchmarks ...] LINK ...)
function(nudge_program name)
  cmake_parse_arguments(arg "INSTALL" "OPTIMIZE" "SOURCES;EXCEPT;ALSO;FOR;LINK" ${ARGN})
  add_executable(${name})
  nudge_pass_sources(${name})
  target_link_libraries(${name} PRIVATE ${arg_LINK})
  target_compile_definitions(${name} PRIVATE NUDGE_VERSION="${PROJECT_VERSION}")
  foreach(group IN LISTS arg_FOR)
    add_dependencies(${group} ${name})
  endforeach()
  if(arg_INSTALL)
    install(TARGETS ${name})
  endif()
endfunction()

macro(nudge_pass_sources target)
  nudge_sources(${target} OPTIMIZE ${arg_OPTIMIZE}
    SOURCES ${arg_SOURCES} EXCEPT ${arg_EXCEPT} ALSO ${arg_ALSO})
endmacro()
