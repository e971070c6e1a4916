# Finds CUDA's headers and NVRTC, in a toolkit or in NVIDIA's wheels. FindCUDAToolkit would insist on nvcc.
# Sets GRIDFOLD_CUDA_INCLUDE_DIRS and GRIDFOLD_NVRTC_DIR. Nothing found is cached, so a new root takes effect.
set(GRIDFOLD_CUDA_ROOT "" CACHE PATH "A CUDA toolkit, or the folder of NVIDIA's unpacked wheels")
if(SKBUILD AND NOT GRIDFOLD_CUDA_ROOT)
  # pip has put the wheels that pyproject.toml names in a folder of its own, which is another for each build.
  find_path(wheels_of_pip nvidia/cuda_runtime/include/cuda.h PATHS ${CMAKE_PREFIX_PATH} NO_DEFAULT_PATH NO_CACHE)
  set(GRIDFOLD_CUDA_ROOT ${wheels_of_pip})
endif()
if(GRIDFOLD_CUDA_ROOT)
  set(cuda_search PATHS ${GRIDFOLD_CUDA_ROOT} ${GRIDFOLD_CUDA_ROOT}/nvidia NO_DEFAULT_PATH)
else()
  find_program(GRIDFOLD_NVCC nvcc)
  set(cuda_hints ${CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH})
  if(GRIDFOLD_NVCC)
    file(REAL_PATH ${GRIDFOLD_NVCC} nvcc_path)
    cmake_path(GET nvcc_path PARENT_PATH nvcc_folder)
    list(APPEND cuda_hints ${nvcc_folder}/..)
  endif()
  set(cuda_search HINTS ${cuda_hints} PATHS /usr/local/cuda ${PROJECT_SOURCE_DIR}/.deps/cuda/nvidia)
endif()
set(cuda_advice "Run ./dev build, which fetches what suits your driver, or set GRIDFOLD_CUDA_ROOT to a CUDA toolkit.")

# CUDA 13's wheels share the folder cu13, and CUDA 12's have a folder each.
find_path(gridfold_cuda_headers cuda_occupancy.h ${cuda_search}
  PATH_SUFFIXES include cu13/include cuda_runtime/include NO_CACHE)
if(NOT gridfold_cuda_headers OR NOT EXISTS ${gridfold_cuda_headers}/cuda.h)
  message(FATAL_ERROR "gridfold needs CUDA's headers, and found none. ${cuda_advice}")
endif()
cmake_path(SET gridfold_cuda_headers NORMALIZE ${gridfold_cuda_headers})
string(REGEX REPLACE "/$" "" gridfold_cuda_headers ${gridfold_cuda_headers})

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${gridfold_cuda_headers}/cuda.h)
file(STRINGS ${gridfold_cuda_headers}/cuda.h cuda_version REGEX "^#define CUDA_VERSION ")
string(REGEX MATCH "[0-9]+" cuda_version "${cuda_version}")
math(EXPR cuda_major "0${cuda_version} / 1000")
math(EXPR cuda_minor "0${cuda_version} % 1000 / 10")
if(cuda_major LESS 12)
  message(FATAL_ERROR "gridfold needs CUDA 12.0 or later, whose NVRTC takes C++20, and found "
    "${cuda_major}.${cuda_minor} in ${gridfold_cuda_headers}. ${cuda_advice}")
endif()

# The rest must be of the same release, so it is sought beside those headers.
cmake_path(GET gridfold_cuda_headers PARENT_PATH cuda_root)
cmake_path(GET cuda_root PARENT_PATH cuda_wheels)
function(gridfold_find_in_cuda result file wheel)
  find_path(gridfold_folder ${file} PATHS ${cuda_root} ${cuda_wheels}/${wheel} PATH_SUFFIXES ${ARGN}
    NO_DEFAULT_PATH NO_CACHE)
  if(NOT gridfold_folder)
    message(FATAL_ERROR "gridfold needs ${file}, and ${cuda_root} has none. ${cuda_advice}")
  endif()
  string(REGEX REPLACE "/$" "" gridfold_folder ${gridfold_folder})
  set(${result} ${gridfold_folder} PARENT_SCOPE)
endfunction()
gridfold_find_in_cuda(nvrtc_headers nvrtc.h cuda_nvrtc include)
gridfold_find_in_cuda(nvtx_headers nvtx3/nvToolsExt.h nvtx include)
gridfold_find_in_cuda(GRIDFOLD_NVRTC_DIR libnvrtc.so.${cuda_major} cuda_nvrtc
  lib64 lib lib/${CMAKE_LIBRARY_ARCHITECTURE})
set(GRIDFOLD_CUDA_INCLUDE_DIRS ${gridfold_cuda_headers} ${nvrtc_headers} ${nvtx_headers})
list(REMOVE_DUPLICATES GRIDFOLD_CUDA_INCLUDE_DIRS)
message(STATUS "CUDA ${cuda_major}.${cuda_minor}, with NVRTC in ${GRIDFOLD_NVRTC_DIR}")

# Nothing links to NVRTC. It is opened by name at run time, along this path.
list(APPEND CMAKE_BUILD_RPATH ${GRIDFOLD_NVRTC_DIR})
