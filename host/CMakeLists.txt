target_sources(bulkmetrics PRIVATE
  src/accumulator/accumulator.cpp
  src/accumulator/reduce.cpp
  src/accumulator/running_sums.cpp
  src/accumulator/saved.cpp
  src/analyses/bias_variance.cpp
  src/analyses/distances.cpp
  src/analyses/drift.cpp
  src/analyses/leaks.cpp
  src/analyses/matching.cpp
  src/analyses/numbers.cpp
  src/analyses/outcomes.cpp
  src/analyses/point632.cpp
  src/analyses/quality.cpp
  src/analyses/threshold.cpp
  src/analyses/trials.cpp
  src/categories.cpp
  src/census.cpp
  src/clusters.cpp
  src/column.cpp
  src/data.cpp
  src/delong.cpp
  src/design.cpp
  src/engine.cpp
  src/errors.cpp
  src/estimator.cpp
  src/evaluate.cpp
  src/families/confusion.cpp
  src/families/family.cpp
  src/families/group_auc.cpp
  src/families/probability.cpp
  src/families/ranking.cpp
  src/families/regression.cpp
  src/families/row_credit.cpp
  src/figures.cpp
  src/folds.cpp
  src/intake.cpp
  src/intervals.cpp
  src/labels.cpp
  src/metrics.cpp
  src/outline.cpp
  src/parts/batch.cpp
  src/parts/batches.cpp
  src/parts/block_steps.cpp
  src/parts/fit.cpp
  src/parts/footprint.cpp
  src/parts/in_parts.cpp
  src/parts/job.cpp
  src/parts/local_site.cpp
  src/parts/part_steps.cpp
  src/parts/ranked_in_parts.cpp
  src/parts/spool.cpp
  src/parts/steps.cpp
  src/plan.cpp
  src/prepare.cpp
  src/problem.cpp
  src/report.cpp
  src/runner.cpp
  src/slicing.cpp
  src/statistics.cpp
  src/tallier.cpp
  src/text.cpp
  src/uploads.cpp
  src/warnings.cpp
  src/weakest.cpp
  src/workspace.cpp)

if(BULKMETRICS_TESTS OR BULKMETRICS_BENCHMARKS OR BULKMETRICS_PYTHON)
  add_library(bulkmetrics_reference STATIC EXCLUDE_FROM_ALL
    reference/analyses.cpp reference/ranking.cpp reference/reference.cpp)
  target_include_directories(bulkmetrics_reference PUBLIC reference)
endif()

if(BULKMETRICS_PYTHON)
  add_subdirectory(python)
endif()
