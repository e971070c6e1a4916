find_package(CLI11 REQUIRED)
add_executable(gridfold-cpu-bench cpu_basics.cpp)
target_link_libraries(gridfold-cpu-bench PRIVATE gridfold::gridfold gridfold_warnings CLI11::CLI11 fmt::fmt Threads::Threads)
if(NOT GRIDFOLD_CUDA)
  return()
endif()

# It fits the default policy's model, so it reaches into the library.
add_executable(gridfold-fit fit.cpp)
target_link_libraries(gridfold-fit PRIVATE gridfold_objects gridfold_cuda_objects gridfold_warnings)

# Its peer is the driver, which it calls through the library's table.
add_executable(gridfold-streaming-bench streaming.cpp)
target_link_libraries(gridfold-streaming-bench PRIVATE gridfold_objects gridfold_cuda_objects gridfold_warnings)

# Only the peers need nvcc.
if(NOT CMAKE_CUDA_COMPILER)
  message(STATUS "No nvcc, so gridfold-bench is not built")
  return()
endif()

add_library(gridfold_bench_peers STATIC peers.cu ordered_peers.cu irregular_peers.cu permute_peers.cu sort_peers.cu
  timing.cu)
set_target_properties(gridfold_bench_peers PROPERTIES CUDA_STANDARD 17 CUDA_STANDARD_REQUIRED ON)
target_include_directories(gridfold_bench_peers PUBLIC ${PROJECT_SOURCE_DIR})

add_executable(gridfold-bench main.cpp cases.cpp contest.cpp host_cases.cpp irregular_cases.cpp permute_cases.cpp
  sort_cases.cpp)
target_link_libraries(gridfold-bench PRIVATE gridfold::gridfold gridfold_bench_peers gridfold_warnings CLI11::CLI11 fmt::fmt)
target_compile_options(gridfold-bench PRIVATE -ffp-contract=off)
gridfold_unite_folders(gridfold-bench)
