# Compiles the target's C++ files of each layer as one, which takes a third of the time: most of a file's goes to
# templates that its neighbours use too. A layer is a folder beside the CMakeLists.txt, with all that is below it, and
# its files must not give two private things the same name.
function(gridfold_unite_folders target)
  if(NOT GRIDFOLD_UNITY_BUILD)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE below)
    cmake_path(GET below PARENT_PATH folder)
    string(REGEX MATCH "[a-z]+" layer "${folder}/top")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${layer})
  endforeach()
endfunction()
