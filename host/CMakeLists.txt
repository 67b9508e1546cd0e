target_sources(bulkmetrics PRIVATE
  src/categories.cpp
  src/census.cpp
  src/column.cpp
  src/data.cpp
  src/delong.cpp
  src/design.cpp
  src/engine.cpp
  src/errors.cpp
  src/estimator.cpp
  src/evaluate.cpp
  src/families/confusion.cpp
  src/families/group_auc.cpp
  src/families/probability.cpp
  src/families/ranking.cpp
  src/families/regression.cpp
  src/families/row_credit.cpp
  src/figures.cpp
  src/intake.cpp
  src/labels.cpp
  src/metrics.cpp
  src/plan.cpp
  src/prepare.cpp
  src/report.cpp
  src/slicing.cpp
  src/statistics.cpp
  src/text.cpp
  src/warnings.cpp
  src/weakest.cpp
  src/workspace.cpp)

if(BULKMETRICS_TESTS OR BULKMETRICS_BENCHMARKS)
  add_library(bulkmetrics_reference STATIC EXCLUDE_FROM_ALL
    reference/ranking.cpp reference/reference.cpp)
  target_include_directories(bulkmetrics_reference PUBLIC reference)
endif()

if(BULKMETRICS_PYTHON)
  add_subdirectory(python)
endif()
