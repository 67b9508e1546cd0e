// Deciding what to compute for each model, and refusing requests that have no sound meaning.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "metrics/metric.hpp"
#include "prepare/data.hpp"

namespace bulkmetrics::host {

/// The ways of passing over the data. Metrics of one family share a pass.
enum class FamilyKind : u8 {
  Ranking,
  PooledRanking,
  PairRanking,
  GroupAuc,
  RowCredit,
  Confusion,
  Probability,
  Calibration,
  Regression,
  Custom,
};

class MetricEvaluator;
struct EvaluatorContext;

/// What an analysis computes beside the catalogue's metrics, and the family that does it.
struct CustomMetrics {
  std::vector<Metric> metrics;
  std::function<std::unique_ptr<MetricEvaluator>(const EvaluatorContext&)> make_evaluator;
};

/// One number to compute in every slice. `Report::quantities` has the same order.
struct Estimand {
  const Metric* metric;
  FamilyKind family;
  Average average = Average::None;
  i32 label = -1;  // The class, if the value is of one among several.
};

/// Where the records of one slice lie among its others; -1 where there is none.
struct Slots {
  std::vector<std::vector<i64>> of;  // [model][target]
  i64 size = 0;
};

struct Plan {
  std::deque<Metric> metrics;
  std::vector<Estimand> estimands;
  Slots results;
  Slots comparisons;
  CustomMetrics custom;
  bool curves_only = false;  // Of all the figures.

  /// Whether the model has a target in the family.
  bool uses(i64 model, FamilyKind family) const;
};

/// What can be checked before any data is read.
void check_options(const Problem& problem, const Options& options);

/// With metrics of its own, a plan has only those others that the options name.
Plan make_plan(const PreparedData& data, const Options& options, const CustomMetrics& custom = {});

}  // namespace bulkmetrics::host
