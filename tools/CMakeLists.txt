find_package(CLI11 REQUIRED)
find_path(GRIDFOLD_RAPIDJSON_INCLUDE_DIR rapidjson/reader.h REQUIRED)
# The static archive comes first, so that an installed command does not need the package. libzip has none in Debian.
find_library(GRIDFOLD_CSV_LIBRARY NAMES libcsv.a csv REQUIRED)
find_library(GRIDFOLD_ZIP_LIBRARY zip REQUIRED)

# The file readers and writers, which the tests link too.
add_library(gridfold_tool_files OBJECT csv_array.cpp csv_rows.cpp elements.cpp files.cpp html.cpp input_file.cpp
  inputs.cpp interrupts.cpp json_array.cpp npy.cpp npy_header.cpp npy_parts.cpp npz.cpp timeline_page.cpp)
target_include_directories(gridfold_tool_files PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_include_directories(gridfold_tool_files SYSTEM PRIVATE ${GRIDFOLD_RAPIDJSON_INCLUDE_DIR})
target_link_libraries(gridfold_tool_files PUBLIC fmt::fmt nlohmann_json::nlohmann_json
  ${GRIDFOLD_CSV_LIBRARY} ${GRIDFOLD_ZIP_LIBRARY} PRIVATE gridfold_warnings)
gridfold_unite_folders(gridfold_tool_files)

add_executable(gridfold_command main.cpp arguments.cpp calibrate.cpp charts.cpp housekeeping.cpp inspect.cpp
  occupancy.cpp own_kernel.cpp page.cpp run.cpp run_in_parts.cpp score.cpp study.cpp sweep.cpp world.cpp)
target_link_libraries(gridfold_command PRIVATE gridfold::gridfold gridfold_tool_files CLI11::CLI11 gridfold_warnings
  ${CMAKE_DL_LIBS})
set_target_properties(gridfold_command PROPERTIES OUTPUT_NAME gridfold EXPORT_NAME command)
gridfold_unite_folders(gridfold_command)
# CLI11 is all templates, and optimising them would only slow the build.
target_compile_options(gridfold_command PRIVATE $<$<NOT:$<CONFIG:Debug>>:-Og>)
target_precompile_headers(gridfold_command PRIVATE <CLI/CLI.hpp> <fmt/format.h> <filesystem>)

# What the command opens under mpirun. Nothing else links MPI.
if(MPI_C_FOUND)
  add_library(gridfold_mpi MODULE mpi/start.cpp)
  target_include_directories(gridfold_mpi PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  target_compile_definitions(gridfold_mpi PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_link_libraries(gridfold_mpi PRIVATE MPI::MPI_C gridfold_warnings)
  set_target_properties(gridfold_mpi PROPERTIES OUTPUT_NAME gridfold-mpi-${PROJECT_VERSION})
  add_dependencies(gridfold_command gridfold_mpi)
endif()

# The command finds the shipped sweeps from its own place, in the build tree as in an installed one.
include(GNUInstallDirs)
file(RELATIVE_PATH bin_to_sweeps ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/gridfold/sweeps)
set_property(SOURCE arguments.cpp PROPERTY COMPILE_DEFINITIONS GRIDFOLD_SWEEPS="${bin_to_sweeps}")
if(PROJECT_IS_TOP_LEVEL AND bin_to_sweeps STREQUAL "../share/gridfold/sweeps")
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/gridfold)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/sweeps ${PROJECT_BINARY_DIR}/share/gridfold/sweeps SYMBOLIC)
endif()
