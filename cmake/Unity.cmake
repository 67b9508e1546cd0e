# Compiles the sources of each folder as one unit. Most of a file's time goes to the headers and
# templates that it shares with its neighbours, so this is several times faster. The names in the
# unnamed namespaces of one folder must then differ.
function(bulkmetrics_add_by_folder target root)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  target_sources(${target} PRIVATE ${ARGN})
  foreach(source IN LISTS ARGN)
    file(RELATIVE_PATH folder ${root} ${source})
    string(REGEX REPLACE "/.*" "" folder ${folder})
    set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${folder})
  endforeach()
endfunction()
