// Deciding what to compute for each model, and refusing requests that have no sound meaning.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "metrics/evaluator.hpp"
#include "prepare/data.hpp"

namespace bulkmetrics::host {

/// What an analysis computes beside the catalogue's metrics, and the family that does it.
struct CustomMetrics {
  std::vector<Metric> metrics;
  std::function<std::unique_ptr<MetricEvaluator>(const EvaluatorContext&)> make_evaluator;
};

/// Where the records of one slice lie among its others; -1 where there is none.
struct Slots {
  std::vector<std::vector<i64>> of;  // [model][target]
  i64 size = 0;
};

struct Plan {
  std::deque<Metric> metrics;
  std::vector<Estimand> estimands;  // In the order of `Report::quantities`.
  Slots results;
  Slots comparisons;
  CustomMetrics custom;
  bool curves_only = false;  // Of all the figures.

  /// Whether the model has a metric that takes this pass over the rows.
  bool uses(i64 model, Pass pass) const;
};

/// With metrics of its own, a plan has only those others that the options name.
Plan make_plan(const PreparedData& data, const Options& options, const CustomMetrics& custom = {});

}  // namespace bulkmetrics::host
