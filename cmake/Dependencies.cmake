find_package(Threads REQUIRED)
find_package(fmt 9 REQUIRED)
# LLVM 14's JSON header does not compile with clang as C++20, and its reader clamps a u64 above 2^63.
find_package(nlohmann_json 3 REQUIRED)
find_path(GRIDFOLD_DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)

# Debian and Ubuntu keep LLVM's package under /usr/lib/llvm-N, where only llvm-config points.
find_program(GRIDFOLD_LLVM_CONFIG llvm-config)
if(GRIDFOLD_LLVM_CONFIG)
  execute_process(COMMAND ${GRIDFOLD_LLVM_CONFIG} --cmakedir
    OUTPUT_VARIABLE llvm_hint OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
find_package(LLVM REQUIRED CONFIG HINTS ${llvm_hint})
if(LLVM_VERSION_MAJOR LESS 14)
  message(FATAL_ERROR "gridfold needs LLVM 14 or later, and found ${LLVM_PACKAGE_VERSION}")
endif()

# The library needs only headers and NVRTC, which NVIDIA's wheels have too. FindCUDAToolkit would insist on nvcc.
set(GRIDFOLD_CUDA_ROOT "" CACHE PATH "A CUDA toolkit, or the folder of NVIDIA's unpacked wheels")
if(GRIDFOLD_CUDA_ROOT)
  set(cuda_search PATHS ${GRIDFOLD_CUDA_ROOT} NO_DEFAULT_PATH)
else()
  find_program(GRIDFOLD_NVCC nvcc)
  set(cuda_hints ${CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH})
  if(GRIDFOLD_NVCC)
    file(REAL_PATH ${GRIDFOLD_NVCC} nvcc_path)
    cmake_path(GET nvcc_path PARENT_PATH nvcc_folder)
    list(APPEND cuda_hints ${nvcc_folder}/..)
  endif()
  set(cuda_search HINTS ${cuda_hints} PATHS /usr/local/cuda ${PROJECT_SOURCE_DIR}/.deps/cuda/nvidia/cu13)
endif()
find_path(GRIDFOLD_CUDA_INCLUDE_DIR cuda_occupancy.h ${cuda_search} PATH_SUFFIXES include)
find_library(GRIDFOLD_NVRTC_LIBRARY NAMES nvrtc libnvrtc.so.13 libnvrtc.so.12 NAMES_PER_DIR
  ${cuda_search} PATH_SUFFIXES lib64 lib)
if(NOT GRIDFOLD_CUDA_INCLUDE_DIR OR NOT GRIDFOLD_NVRTC_LIBRARY)
  message(FATAL_ERROR "gridfold needs CUDA's headers and NVRTC. Run ./dev build, which fetches them, "
    "or set GRIDFOLD_CUDA_ROOT to a CUDA toolkit.")
endif()
message(STATUS "NVRTC: ${GRIDFOLD_NVRTC_LIBRARY}")

# Every target of this project links this.
add_library(gridfold_warnings INTERFACE)
target_compile_options(gridfold_warnings INTERFACE
  "$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wpedantic;-Wshadow;-Wconversion;-Wno-sign-conversion>"
  $<$<AND:$<BOOL:${GRIDFOLD_WERROR}>,$<COMPILE_LANGUAGE:C,CXX>>:-Werror>
  # g++ 12 sees overlapping copies in `"text" + std::string` that are not there (GCC bug 105329).
  $<$<AND:$<COMPILE_LANG_AND_ID:CXX,GNU>,$<VERSION_LESS:$<CXX_COMPILER_VERSION>,13>>:-Wno-restrict>)
