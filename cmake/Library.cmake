# The host process may hold another LLVM. None of ours may be visible to it, or be replaced by it.
function(gridfold_export_only target map)
  set(map ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${map})
  target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL LINKER:--gc-sections LINKER:--as-needed
    LINKER:--version-script=${map})
  set_property(TARGET ${target} PROPERTY LINK_DEPENDS ${map})
endfunction()

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS
  support/*.cpp ir/*.cpp analysis/*.cpp codegen/*.cpp runtime/*.cpp capi/*.cpp)
list(FILTER library_sources EXCLUDE REGEX "/(codegen/cpu/jit|runtime/without_cuda)/[^/]*$")
# These need CUDA's headers, or serve only those that do. Without CUDA, runtime/without_cuda/ takes their place.
file(GLOB cuda_sources CONFIGURE_DEPENDS support/profiler_range.cpp analysis/device/calculator.cpp
  codegen/cuda/nvrtc*.cpp codegen/cuda/control_kernels.cpp codegen/foreign/*.cpp runtime/cuda/*.cpp
  runtime/cache/kernel_cache.cpp runtime/dlpack/gpu_tensors.cpp runtime/measure/*.cpp)
list(REMOVE_ITEM cuda_sources ${PROJECT_SOURCE_DIR}/runtime/measure/timeline.cpp)
list(REMOVE_ITEM library_sources ${cuda_sources})

# LLVM's code generator, which the library opens from its own folder when the CPU back end is first used.
add_library(gridfold_jit MODULE codegen/cpu/jit/jit.cpp)
llvm_map_components_to_libnames(jit_libraries analysis irreader orcjit passes nativecodegen)
target_include_directories(gridfold_jit PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(gridfold_jit SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(gridfold_jit PRIVATE ${jit_libraries} gridfold_warnings)
set_target_properties(gridfold_jit PROPERTIES OUTPUT_NAME gridfold-jit-${PROJECT_VERSION})
gridfold_export_only(gridfold_jit jit_exports.map)

# Compiles the text of the files after `header` into the library, as what `function` returns.
function(gridfold_embed name function header)
  set(output ${PROJECT_BINARY_DIR}/generated/${name}.cpp)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/Embed.cmake)
  list(JOIN ARGN "," files)
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=${output} -DFUNCTION=${function} -DHEADER=${header} -DFILES=${files} -P ${script}
    DEPENDS ${ARGN} ${script} COMMENT "Embedding the ${name}" VERBATIM)
  set(embedded ${embedded} ${output} PARENT_SCOPE)
endfunction()
set(embedded "")
file(GLOB_RECURSE device_headers CONFIGURE_DEPENDS codegen/cuda/skeletons/*.cuh analysis/skeletons/*layout.h)
gridfold_embed(skeletons codegen::embedded_headers codegen/cuda/headers.h ${device_headers})
file(GLOB profiles CONFIGURE_DEPENDS analysis/device/profiles/*.json)
gridfold_embed(profiles analysis::embedded_profiles analysis/device/device_profile.h ${profiles})

# The tests link these objects directly, to reach what the shared library hides.
function(gridfold_add_objects target)
  add_library(${target} OBJECT ${ARGN})
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  target_include_directories(${target} SYSTEM PUBLIC ${LLVM_INCLUDE_DIRS} ${GRIDFOLD_DLPACK_INCLUDE_DIR})
  gridfold_unite_folders(${target})
  # Parsing these again for each file or folder would slow the build.
  target_precompile_headers(${target} PRIVATE
    <algorithm> <array> <atomic> <bit> <chrono> <cmath> <filesystem> <functional> <future> <map> <memory> <mutex>
    <optional> <set> <span> <string> <variant> <vector> <fmt/format.h> <llvm/ADT/DenseMap.h> <llvm/ADT/DenseSet.h>
    <llvm/ADT/STLExtras.h> <llvm/ADT/SetVector.h> <llvm/ADT/StringExtras.h> <llvm/ADT/StringMap.h>)
  # The interpreter must round a * b + c twice, as kernels do.
  target_compile_options(${target} PRIVATE -ffunction-sections -fdata-sections -ffp-contract=off)
  target_link_libraries(${target}
    PUBLIC LLVMSupport fmt::fmt nlohmann_json::nlohmann_json TBB::tbb Threads::Threads ${CMAKE_DL_LIBS}
    PRIVATE gridfold_warnings)
endfunction()

# These never see CUDA's headers.
gridfold_add_objects(gridfold_objects ${library_sources} ${embedded})
set_property(SOURCE support/version.cpp PROPERTY COMPILE_DEFINITIONS GRIDFOLD_VERSION="${PROJECT_VERSION}")
# ThreadSanitizer would see oneTBB's templates, and not the library that orders them.
set_source_files_properties(runtime/cpu/arenas.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread SKIP_PRECOMPILE_HEADERS ON)
target_compile_definitions(gridfold_objects PRIVATE GRIDFOLD_JIT_FILE="$<TARGET_FILE_NAME:gridfold_jit>")

gridfold_add_objects(gridfold_refusals runtime/without_cuda/refusals.cpp)
set_target_properties(gridfold_refusals PROPERTIES EXCLUDE_FROM_ALL ON DISABLE_PRECOMPILE_HEADERS ON)
if(GRIDFOLD_CUDA)
  gridfold_add_objects(gridfold_cuda_objects ${cuda_sources})
  target_include_directories(gridfold_cuda_objects SYSTEM PUBLIC ${GRIDFOLD_CUDA_INCLUDE_DIRS})
endif()

# `gpu_objects` are CUDA's, or its refusals.
function(gridfold_add_library target gpu_objects)
  add_library(${target} SHARED)
  target_link_libraries(${target} PRIVATE gridfold_objects ${gpu_objects})
  gridfold_export_only(${target} exports.map)
  add_dependencies(${target} gridfold_jit)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME gridfold VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endfunction()

if(GRIDFOLD_CUDA)
  gridfold_add_library(gridfold gridfold_cuda_objects)
else()
  gridfold_add_library(gridfold gridfold_refusals)
endif()
add_library(gridfold::gridfold ALIAS gridfold)
target_include_directories(gridfold PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
# A project in plain C has no C++ compiler to ask this of.
target_compile_features(gridfold INTERFACE $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_20>)
