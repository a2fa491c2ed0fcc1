nudge_library(dense INSTALL EXCEPT kernels.cc PUBLIC nudge::domain)

# kernels.cc is compiled once for each instruction set, with Eigen in a namespace of that name so
# that the linker cannot swap one copy's code into another.
function(nudge_kernels name)
  add_library(nudge_kernels_${name} OBJECT kernels.cc)
  target_link_libraries(nudge_kernels_${name} PRIVATE Eigen3::Eigen)
  target_include_directories(nudge_kernels_${name} PRIVATE ${PROJECT_BINARY_DIR}/include/nudge_dense)
  target_compile_definitions(nudge_kernels_${name} PRIVATE
    Eigen=NudgeEigen${name} NUDGE_KERNELS=k${name}Kernels EIGEN_NO_DEBUG
    EIGEN_USE_AVX512_GEMM_KERNELS=0) # it would take half a minute to compile, for a few columns
  target_compile_options(nudge_kernels_${name} PRIVATE -O2 ${ARGN})
  target_sources(nudge_dense PRIVATE $<TARGET_OBJECTS:nudge_kernels_${name}>)
endfunction()

nudge_kernels(Portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  nudge_kernels(Avx2 -mavx2 -mfma)
  nudge_kernels(Avx512 -mavx512f -mavx512dq -mavx512vl -mfma)
endif()
