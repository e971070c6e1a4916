# The installed tree can be moved: nothing in it names its own prefix.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# Wheels live in the checkout, which an installed library must not depend on.
cmake_path(IS_PREFIX PROJECT_SOURCE_DIR ${GRIDFOLD_NVRTC_DIR} NORMALIZE nvrtc_is_local)
option(GRIDFOLD_INSTALL_NVRTC "Install a private copy of NVRTC beside the library" ${nvrtc_is_local})
if(GRIDFOLD_INSTALL_NVRTC)
  file(GLOB nvrtc_files ${GRIDFOLD_NVRTC_DIR}/libnvrtc.so.* ${GRIDFOLD_NVRTC_DIR}/libnvrtc-builtins.so.*)
  install(FILES ${nvrtc_files} DESTINATION ${CMAKE_INSTALL_LIBDIR}/gridfold)
  set_target_properties(gridfold PROPERTIES INSTALL_RPATH "$ORIGIN/gridfold")
else()
  set_target_properties(gridfold PROPERTIES INSTALL_RPATH ${GRIDFOLD_NVRTC_DIR})
endif()

install(TARGETS gridfold EXPORT gridfold INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS gridfold_jit LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
if(TARGET gridfold_mpi)
  install(TARGETS gridfold_mpi LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
if(TARGET gridfold_command)
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(gridfold_command PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
  install(TARGETS gridfold_command EXPORT gridfold)
endif()
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ TYPE INCLUDE)
# What generated kernels include.
install(FILES ${device_headers} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/gridfold/device)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples TYPE DOC PATTERN __pycache__ EXCLUDE)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/sweeps DESTINATION ${CMAKE_INSTALL_DATADIR}/gridfold)

# The public headers need no other package, so the exported targets are the whole configuration.
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/gridfold)
install(EXPORT gridfold NAMESPACE gridfold:: FILE gridfold-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(${PROJECT_BINARY_DIR}/gridfold-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/gridfold-config-version.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
configure_file(${CMAKE_CURRENT_LIST_DIR}/gridfold.pc.in ${PROJECT_BINARY_DIR}/gridfold.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/gridfold.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_FILE_NAME gridfold-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
  include(CPack)
endif()
