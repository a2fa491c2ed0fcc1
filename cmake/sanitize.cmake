# Instruments every target with the sanitizers in NUDGE_SANITIZE. The presets asan and tsan
# load this file through CMAKE_PROJECT_INCLUDE.
add_compile_options(-fsanitize=${NUDGE_SANITIZE} -fno-sanitize-recover=all -fPIC)
add_link_options(-fsanitize=${NUDGE_SANITIZE})

# Linked into every program, so that no run depends on variables of the environment.
set(sanitizer_setup nudge_sanitizer_options)
if(NUDGE_SANITIZE MATCHES "thread")
  list(APPEND sanitizer_setup nudge_tsan_grpc)
endif()

# Parsing these once saves about a second for each file.
set(precompiled ${CMAKE_CURRENT_LIST_DIR}/sanitize.h
  <algorithm> <chrono> <condition_variable> <filesystem> <functional> <map> <mutex> <random>
  <ranges> <thread> <absl/status/statusor.h> <absl/strings/str_cat.h>)
add_library(nudge_precompiled OBJECT ${CMAKE_CURRENT_BINARY_DIR}/precompiled.cc)
file(CONFIGURE OUTPUT precompiled.cc CONTENT "")
target_compile_features(nudge_precompiled PRIVATE cxx_std_20)
set_target_properties(nudge_precompiled PROPERTIES CXX_EXTENSIONS OFF CXX_SCAN_FOR_MODULES OFF)
target_precompile_headers(nudge_precompiled PRIVATE ${precompiled})

# A file that asks for its own level of optimisation could not use the precompiled header.
function(nudge_unoptimize target)
  get_target_property(folder ${target} SOURCE_DIR)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${folder})
    get_property(options SOURCE ${source} TARGET_DIRECTORY ${target} PROPERTY COMPILE_OPTIONS)
    if(options)
      list(FILTER options EXCLUDE REGEX "^-O")
      set_property(SOURCE ${source} TARGET_DIRECTORY ${target} PROPERTY COMPILE_OPTIONS ${options})
    endif()
  endforeach()
endfunction()

function(nudge_sanitize_folder folder)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(type STREQUAL "EXECUTABLE")
      target_link_libraries(${target} PRIVATE ${sanitizer_setup})
    endif()
    if(target MATCHES "^nudge_kernels_")
      # With the other checks too, Eigen's unrolled products take minutes to compile.
      target_compile_options(${target} PRIVATE -fno-sanitize=undefined
        $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=fuzzer-no-link>)
    elseif(target MATCHES "^(core|system)_test$")
      target_precompile_headers(${target} PRIVATE ${precompiled} <gmock/gmock.h>)
    elseif(type MATCHES "EXECUTABLE|STATIC_LIBRARY")
      target_precompile_headers(${target} REUSE_FROM nudge_precompiled)
      nudge_unoptimize(${target})
    endif()
  endforeach()
  get_directory_property(folders DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(inner IN LISTS folders)
    nudge_sanitize_folder(${inner})
  endforeach()
endfunction()

cmake_language(DEFER CALL nudge_sanitize_folder ${PROJECT_SOURCE_DIR})
