# Instruments every target with the sanitizers in NUDGE_SANITIZE. The presets asan and tsan
# load this file through CMAKE_PROJECT_INCLUDE.
add_compile_options(-fsanitize=${NUDGE_SANITIZE} -fno-sanitize-recover=all -fPIC)
add_link_options(-fsanitize=${NUDGE_SANITIZE})

# Linked into every program, so that no run depends on variables of the environment.
set(sanitizer_setup nudge_sanitizer_options)
if(NUDGE_SANITIZE MATCHES "thread")
  list(APPEND sanitizer_setup nudge_tsan_grpc)
endif()

add_compile_options(-include ${CMAKE_CURRENT_LIST_DIR}/sanitize.h)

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
    elseif(target MATCHES "^nudge_(domain|inversion|policy)$")
      target_compile_options(${target} PRIVATE -O1) # or the tests that learn would time out
    endif()
  endforeach()
  get_directory_property(folders DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(inner IN LISTS folders)
    nudge_sanitize_folder(${inner})
  endforeach()
endfunction()

cmake_language(DEFER CALL nudge_sanitize_folder ${PROJECT_SOURCE_DIR})
