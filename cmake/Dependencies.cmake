find_package(Threads REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(TBB 2021 REQUIRED CONFIG)
# LLVM 14's JSON header does not compile with clang as C++20, and its reader clamps a u64 above 2^63.
find_package(nlohmann_json 3 REQUIRED)
find_path(GRIDFOLD_DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)

# With none, the command runs on one rank. CMAKE_DISABLE_FIND_PACKAGE_MPI leaves it out.
if(GRIDFOLD_BUILD_COMMAND OR GRIDFOLD_BUILD_TESTS)
  find_package(MPI QUIET COMPONENTS C)
endif()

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

if(GRIDFOLD_CUDA)
  include(${CMAKE_CURRENT_LIST_DIR}/Cuda.cmake)
endif()

# Every target of this project links this.
add_library(gridfold_warnings INTERFACE)
target_compile_options(gridfold_warnings INTERFACE
  "$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wpedantic;-Wshadow;-Wconversion;-Wno-sign-conversion>"
  $<$<AND:$<BOOL:${GRIDFOLD_WERROR}>,$<COMPILE_LANGUAGE:C,CXX>>:-Werror>
  # g++ 12 sees overlapping copies in `"text" + std::string` that are not there (GCC bug 105329).
  $<$<AND:$<COMPILE_LANG_AND_ID:CXX,GNU>,$<VERSION_LESS:$<CXX_COMPILER_VERSION>,13>>:-Wno-restrict>)
