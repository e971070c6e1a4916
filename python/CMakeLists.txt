# The Python package. build/python is a folder to put on PYTHONPATH, and the install component `python` is what a wheel
# holds beside the package's sources.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind 3 REQUIRED CONFIG HINTS ${PROJECT_SOURCE_DIR}/.deps/python/nanobind/cmake)

file(GLOB sources CONFIGURE_DEPENDS arrays/*.cpp binding/*.cpp)
# A notebook shows the command's own pages.
set(pages charts html page study timeline_page)
list(TRANSFORM pages REPLACE ".+" "${PROJECT_SOURCE_DIR}/tools/\\0.cpp")
add_library(gridfold_python_pages OBJECT ${pages})
set_target_properties(gridfold_python_pages PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(gridfold_python_pages PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(gridfold_python_pages PUBLIC gridfold::gridfold fmt::fmt)
target_compile_options(gridfold_python_pages PRIVATE -O1)
gridfold_unite_folders(gridfold_python_pages)

nanobind_add_module(gridfold_python NB_SUPPRESS_WARNINGS PROTECT_STACK NOMINSIZE NB_DOMAIN gridfold ${sources})
target_include_directories(gridfold_python SYSTEM PRIVATE ${GRIDFOLD_DLPACK_INCLUDE_DIR})
target_link_libraries(gridfold_python PRIVATE gridfold_python_pages gridfold_warnings)
# A RUNPATH would hide the interpreter's own folders. In a conda environment, gridfold would then load the system's older
# C++ library, on which PyTorch cannot start.
target_link_options(gridfold_python PRIVATE LINKER:--disable-new-dtags)
gridfold_unite_folders(gridfold_python)
set(package ${PROJECT_BINARY_DIR}/python/gridfold)
set_target_properties(gridfold_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH "$ORIGIN/${CMAKE_INSTALL_LIBDIR}")

# Links give the build folder a wheel's layout, and let an edit take effect with no build.
file(GLOB modules CONFIGURE_DEPENDS gridfold/*.py gridfold/*.pyi gridfold/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(target IN LISTS modules ITEMS ${PROJECT_BINARY_DIR}/bin ${PROJECT_BINARY_DIR}/share)
  cmake_path(GET target FILENAME name)
  file(CREATE_LINK ${target} ${package}/${name} SYMBOLIC)
endforeach()

# The stub is committed, for the type checker. Build this after a change to the extension.
add_custom_target(gridfold_python_stub
  COMMAND Python::Interpreter -B ${NB_DIR}/stubgen.py -q -P -i ${PROJECT_BINARY_DIR}/python -m gridfold._core
    -o ${CMAKE_CURRENT_SOURCE_DIR}/gridfold/_core.pyi
  DEPENDS gridfold_python VERBATIM)

set(in_wheel COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS gridfold_python LIBRARY DESTINATION . ${in_wheel})
install(TARGETS gridfold gridfold_jit LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} ${in_wheel} NAMELINK_SKIP)
if(TARGET gridfold_mpi)
  install(TARGETS gridfold_mpi LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} ${in_wheel})
endif()
install(TARGETS gridfold_command RUNTIME DESTINATION bin ${in_wheel})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/sweeps DESTINATION share/gridfold ${in_wheel})
if(SKBUILD)
  # A wheel has no links, so the library gets one name. The package finds NVRTC, and not the build's own folder.
  set_target_properties(gridfold PROPERTIES VERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR} INSTALL_RPATH "")
endif()
