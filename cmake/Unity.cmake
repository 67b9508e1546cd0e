# Most of a file's compile time goes to the headers and templates that it shares with its neighbours,
# so related files are compiled as one unit. The names in their unnamed namespaces must differ.
function(bulkmetrics_add_unit target unit)
  target_sources(${target} PRIVATE ${ARGN})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  set_source_files_properties(${ARGN} TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${unit})
endfunction()

# Makes one unit of all sources in these folders, which are relative to the caller's.
function(bulkmetrics_add_folders target)
  list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  get_filename_component(unit ${ARGV1} NAME)
  bulkmetrics_add_unit(${target} ${unit} ${sources})
endfunction()
