find_package(Catch2 REQUIRED)
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost REQUIRED CONFIG COMPONENTS context)

file(GLOB_RECURSE test_files CONFIGURE_DEPENDS *_test.cpp)
file(GLOB support_files CONFIGURE_DEPENDS files/*.cpp support/*.cpp random/*.cpp emulator/*.cpp fuzz/readers.cpp)
list(REMOVE_ITEM support_files ${test_files})

add_library(gridfold_test_cases OBJECT ${test_files})
target_link_libraries(gridfold_test_cases PUBLIC gridfold_objects gridfold_cuda_objects gridfold_tool_files gridfold_warnings
  Catch2::Catch2 Boost::context)
target_precompile_headers(gridfold_test_cases PRIVATE support/catch.h <gridfold/gridfold.h> <filesystem> <future>
  <random> <fmt/format.h> <llvm/ADT/DenseMap.h> <llvm/ADT/STLExtras.h>)
gridfold_unite_folders(gridfold_test_cases)
# Optimising the cases themselves would double their build time and save none.
target_compile_options(gridfold_test_cases PRIVATE -O0)
set_source_files_properties(support/main.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(gridfold-tests ${support_files})
target_link_libraries(gridfold-tests PRIVATE gridfold_test_cases gridfold_objects gridfold_cuda_objects gridfold_tool_files)
gridfold_unite_folders(gridfold-tests)
# It holds the library's code, which looks for the JIT beside itself.
add_dependencies(gridfold-tests gridfold_jit)
add_custom_command(TARGET gridfold-tests POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink $<TARGET_FILE:gridfold_jit>
  $<TARGET_FILE_DIR:gridfold-tests>/$<TARGET_FILE_NAME:gridfold_jit>)
# A sanitizer cannot follow the switches between fibers, and nothing else is on the stack when they happen.
set_source_files_properties(emulator/scheduler.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=address,thread)
set_source_files_properties(emulator/skeleton_lint.cpp PROPERTIES
  INCLUDE_DIRECTORIES "${CMAKE_CURRENT_SOURCE_DIR}/emulator;${PROJECT_SOURCE_DIR}/codegen/cuda/skeletons;${PROJECT_SOURCE_DIR}/analysis/skeletons"
  COMPILE_OPTIONS -Wno-unknown-pragmas)
target_compile_definitions(gridfold_test_cases PUBLIC
  GRIDFOLD_SOURCE_DIR="${PROJECT_SOURCE_DIR}" GRIDFOLD_BINARY_DIR="${PROJECT_BINARY_DIR}" GRIDFOLD_CXX="${CMAKE_CXX_COMPILER}")

# One CTest test for each file, and one more for its GPU cases.
foreach(file IN LISTS test_files)
  cmake_path(GET file STEM stem)
  file(RELATIVE_PATH name ${CMAKE_CURRENT_SOURCE_DIR} ${file})
  string(REPLACE "_test.cpp" "" name ${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(STRINGS ${file} host_cases REGEX "^(BACKEND_TEST|TARGET_TEST|TEST_CASE)")
  if(host_cases)
    add_test(NAME ${name} COMMAND gridfold-tests --rng-seed 1 --filenames-as-tags "[#${stem}]~[gpu]")
    set_tests_properties(${name} PROPERTIES FAIL_REGULAR_EXPRESSION "No tests ran")
  endif()
  file(STRINGS ${file} gpu_cases REGEX "^(BACKEND|TARGET|GPU)_TEST")
  if(gpu_cases)
    add_test(NAME gpu/${name} COMMAND gridfold-tests --filenames-as-tags "[#${stem}][gpu]")
    set_tests_properties(gpu/${name} PROPERTIES SKIP_RETURN_CODE 77 LABELS gpu FAIL_REGULAR_EXPRESSION "No tests ran")
  endif()
endforeach()

# The object library gives this file its compile command, for clang-tidy.
add_library(gridfold_well_typed OBJECT typed/ill_typed.cpp)
target_link_libraries(gridfold_well_typed PRIVATE gridfold::gridfold gridfold_warnings)
add_test(NAME typed/ill_typed COMMAND ${CMAKE_COMMAND} -DCXX=${CMAKE_CXX_COMPILER} -DINCLUDE=${PROJECT_SOURCE_DIR}/include
  -P ${CMAKE_CURRENT_SOURCE_DIR}/typed/check_ill_typed.cmake)

if(GRIDFOLD_BUILD_EXAMPLES)
  function(add_example_test name expected)
    add_test(NAME examples/${name} COMMAND ${name} ${ARGN})
    set_tests_properties(examples/${name} PROPERTIES PASS_REGULAR_EXPRESSION "${expected}")
  endfunction()
  add_example_test(dot_product "dot product: 250250 .*1 kernel.*reason")
  add_example_test(drawdown "worst drawdown: 0.375 .ran on (cpu|cuda).*prices: 0.4375, at [0-9]+ million.*reason")
  add_example_test(max_segment_sum "maximum segment sum: 6 .*reason")
  add_example_test(apl "^385\n1 3 6 10\n4 3 2 1\n2.5\n$" "+/ (⍳10) * 2" "+\\ 1 2 3 4" "⌽ ⍳4" "(+/ 1 2 3 4) ÷ 4")
  add_example_test(c_api "running maximum: 3 3 4 4 5\n")
  add_example_test(own_policy "mine: regret 1.* of 99 .*default: regret 1" ${PROJECT_SOURCE_DIR}/sweeps/h100-held-out.json)
  file(GLOB pipelines CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/pipelines/*.cpp)
  foreach(file IN LISTS pipelines)
    cmake_path(GET file STEM name)
    add_example_test(${name} "^agrees with the plain code")
  endforeach()
  if(TARGET own_kernel)
    add_example_test(own_kernel "total: 4500000 from")
    set_tests_properties(examples/own_kernel PROPERTIES SKIP_RETURN_CODE 77 LABELS gpu)
  endif()
  if(TARGET cublas_layer)
    add_example_test(cublas_layer "products by cuBLAS: 1, and the scores agree")
    set_tests_properties(examples/cublas_layer PROPERTIES SKIP_RETURN_CODE 77 LABELS gpu)
  endif()
  add_test(NAME examples/text_stats COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/examples/check_text_stats.sh $<TARGET_FILE:text_stats>)
endif()

foreach(source client.c client.cpp)
  string(REPLACE "." "_" name ${source})
  add_executable(${name} compatibility/${source})
  target_link_libraries(${name} PRIVATE gridfold::gridfold gridfold_warnings)
  add_test(NAME compatibility/${name} COMMAND ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/compatibility)
endforeach()

# The library that GRIDFOLD_CUDA=OFF gives, from the objects that this build has already.
gridfold_add_library(gridfold_without_cuda gridfold_refusals)
set_target_properties(gridfold_without_cuda PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/without-cuda)

# The command, the C API from Python, and the package are tested from outside, against NumPy.
function(has_test_modules result python)
  execute_process(COMMAND ${python} -c "import numpy, pytest" RESULT_VARIABLE failed ERROR_QUIET)
  if(failed)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
if(GRIDFOLD_BUILD_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  set(GRIDFOLD_TEST_PYTHON ${Python_EXECUTABLE})
  # The library with the emulator for its GPU, on which the Python package's streams and graphs are tested.
  file(GLOB emulator_files CONFIGURE_DEPENDS emulator/*.cpp files/*.cpp)
  list(FILTER emulator_files EXCLUDE REGEX "skeleton_lint")
  add_library(gridfold_emulator_objects OBJECT ${emulator_files})
  set_target_properties(gridfold_emulator_objects PROPERTIES POSITION_INDEPENDENT_CODE ON EXPORT_COMPILE_COMMANDS OFF)
  target_compile_options(gridfold_emulator_objects PRIVATE -O0)
  target_compile_definitions(gridfold_emulator_objects PRIVATE $<TARGET_PROPERTY:gridfold_test_cases,COMPILE_DEFINITIONS>)
  target_link_libraries(gridfold_emulator_objects PUBLIC gridfold_objects gridfold_cuda_objects Boost::context)
  gridfold_unite_folders(gridfold_emulator_objects)
  add_library(gridfold_emulated_machine OBJECT emulated_library/machine.cpp support/laboratory.cpp)
  set_target_properties(gridfold_emulated_machine PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_link_libraries(gridfold_emulated_machine PRIVATE gridfold_cuda_objects gridfold_warnings)
  # The linker keeps the first definition that it meets.
  gridfold_add_library(gridfold_emulated "gridfold_emulated_machine;gridfold_emulator_objects;gridfold_cuda_objects")
  target_link_options(gridfold_emulated PRIVATE LINKER:--allow-multiple-definition)
  set_target_properties(gridfold_emulated PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/emulated)
endif()
find_program(GRIDFOLD_TEST_PYTHON python3 VALIDATOR has_test_modules)
if(NOT GRIDFOLD_TEST_PYTHON)
  set(GRIDFOLD_TEST_PYTHON /usr/bin/python3) # Where ./dev test will install them.
endif()
file(GLOB_RECURSE python_tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
if(NOT GRIDFOLD_BUILD_PYTHON)
  list(FILTER python_tests EXCLUDE REGEX "^(bench|docs|emulated_library|python)/")
endif()
foreach(file IN LISTS python_tests)
  string(REGEX REPLACE "test_(.*)\\.py" "\\1" name ${file})
  add_test(NAME ${name} COMMAND ${GRIDFOLD_TEST_PYTHON} -B -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/${file})
endforeach()
if(GRIDFOLD_BUILD_PYTHON)
  set_tests_properties(python/gpu PROPERTIES LABELS gpu)
  set_tests_properties(python/gpu python/frameworks PROPERTIES SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped in")
endif()

foreach(way archive git)
  add_test(NAME package/${way}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/check.sh ${way} ${PROJECT_BINARY_DIR} ${cuda_root})
  set_tests_properties(package/${way} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
set_tests_properties(package/git PROPERTIES PROCESSORS 2)
set_tests_properties(package/oldest_cuda dev/lint PROPERTIES SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped")

# No test touches the user's own kernel cache.
get_property(all_tests DIRECTORY PROPERTY TESTS)
set_tests_properties(${all_tests} PROPERTIES ENVIRONMENT
  "GRIDFOLD_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache;GRIDFOLD_PREFIX=${PROJECT_BINARY_DIR}")

# These check the results of hundreds of kernels. NVRTC would take over half of their time, to give only resources.
if(NOT GRIDFOLD_THOROUGH_TESTS)
  list(FILTER all_tests INCLUDE REGEX "^(suite|programs|random|emulated_library)/")
  set_property(TEST ${all_tests} APPEND PROPERTY ENVIRONMENT GRIDFOLD_ASSUME_RESOURCES=1)
endif()
