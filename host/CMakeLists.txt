file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
target_sources(bulkmetrics PRIVATE ${sources})

if(BULKMETRICS_TESTS OR BULKMETRICS_BENCHMARKS OR BULKMETRICS_PYTHON)
  add_library(bulkmetrics_reference STATIC EXCLUDE_FROM_ALL
    reference/analyses.cpp reference/queries.cpp reference/ranking.cpp reference/reference.cpp)
  target_include_directories(bulkmetrics_reference PUBLIC reference)
endif()

if(BULKMETRICS_PYTHON)
  add_subdirectory(python)
endif()
