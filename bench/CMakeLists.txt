# Only the peers need nvcc.
if(GRIDFOLD_NVCC AND NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER ${GRIDFOLD_NVCC})
endif()
if(NOT CMAKE_CUDA_COMPILER)
  message(STATUS "No nvcc, so gridfold-bench is not built")
  return()
endif()
# CUB tunes itself for the architecture that it is compiled for, so name yours if it is not an H100.
set(CMAKE_CUDA_ARCHITECTURES 90 CACHE STRING "The architectures that the benchmark's peers are compiled for")
enable_language(CUDA)
find_package(CLI11 REQUIRED)

add_library(gridfold_bench_peers STATIC peers.cu timing.cu)
set_target_properties(gridfold_bench_peers PROPERTIES CUDA_STANDARD 17 CUDA_STANDARD_REQUIRED ON)
target_include_directories(gridfold_bench_peers PUBLIC ${PROJECT_SOURCE_DIR})

add_executable(gridfold-bench main.cpp cases.cpp)
target_link_libraries(gridfold-bench PRIVATE gridfold::gridfold gridfold_bench_peers gridfold_warnings CLI11::CLI11 fmt::fmt)
target_compile_options(gridfold-bench PRIVATE -ffp-contract=off)
