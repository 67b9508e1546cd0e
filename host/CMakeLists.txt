add_library(bulkmetrics_host OBJECT)
bulkmetrics_add_folders(bulkmetrics_host src/prepare src/core src/stats src/formulas)
bulkmetrics_add_folders(bulkmetrics_host src/metrics src/aggregate)
bulkmetrics_add_folders(bulkmetrics_host src/evaluate src/analyses)
bulkmetrics_add_folders(bulkmetrics_host src/tasks)
bulkmetrics_add_folders(bulkmetrics_host src/report src/gates)
bulkmetrics_add_folders(bulkmetrics_host src/runtime src/storage src/out_of_core src/accumulator)
target_link_libraries(bulkmetrics_host PRIVATE bulkmetrics_flags)
# The loops over rows are all in the kernels, so more optimisation here would only slow the build.
target_compile_options(bulkmetrics_host PRIVATE $<$<CONFIG:Release>:-O1>)
target_sources(bulkmetrics PRIVATE $<TARGET_OBJECTS:bulkmetrics_host>)

if(BULKMETRICS_TESTS OR BULKMETRICS_BENCHMARKS OR BULKMETRICS_PYTHON)
  add_library(bulkmetrics_reference STATIC EXCLUDE_FROM_ALL
    reference/analyses.cpp reference/queries.cpp reference/ranking.cpp reference/reference.cpp)
  set_target_properties(bulkmetrics_reference PROPERTIES UNITY_BUILD ON)
  target_include_directories(bulkmetrics_reference PUBLIC reference)
endif()

if(BULKMETRICS_PYTHON)
  add_subdirectory(python)
endif()
