file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
bulkmetrics_add_by_folder(bulkmetrics ${CMAKE_CURRENT_SOURCE_DIR}/src ${sources})

if(BULKMETRICS_TESTS OR BULKMETRICS_BENCHMARKS OR BULKMETRICS_PYTHON)
  add_library(bulkmetrics_reference STATIC EXCLUDE_FROM_ALL
    reference/analyses.cpp reference/queries.cpp reference/ranking.cpp reference/reference.cpp)
  set_target_properties(bulkmetrics_reference PROPERTIES UNITY_BUILD ON)
  target_include_directories(bulkmetrics_reference PUBLIC reference)
endif()

if(BULKMETRICS_PYTHON)
  add_subdirectory(python)
endif()
