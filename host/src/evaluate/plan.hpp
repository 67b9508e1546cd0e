// Decides what to compute for each model, and refuses requests that have no sound meaning.
#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "metrics/evaluator.hpp"
#include "prepare/data.hpp"

namespace bulkmetrics::host {

/// Algorithms take this, since the address of a function that is always inlined cannot be passed.
inline constexpr auto kDifferenceOf = [](double a, double b) {
  return kernels::difference_of(a, b);
};

/// The metrics that an analysis adds to the built-in ones, and the factory for their evaluator.
struct CustomMetrics {
  std::vector<Metric> metrics;
  std::function<std::unique_ptr<MetricEvaluator>(const EvaluatorContext&)> make_evaluator;
};

/// The index of each record among the records of a slice, or -1 if it is not computed.
struct Slots {
  std::vector<std::vector<i64>> of;  // [model or pair][estimand]
  i64 size = 0;
};

struct ModelPair {
  i32 model;
  i32 baseline;
};

struct Plan {
  std::deque<Metric> metrics;
  std::vector<Estimand> estimands;  // In the order of `Report::quantities`.
  Slots results;
  std::vector<ModelPair> pairs;  // In the order of the models, which all follow their baselines.
  Slots comparisons;
  CustomMetrics custom;
  bool concludes = true;  // Whether slices are tested and models ranked, as in a plain evaluation.
  bool curves_only = false;  // Skips every figure except the curves.

  /// Whether the model has a metric that takes this pass over the rows.
  bool uses(i64 model, Pass pass) const;
  /// The first metric that takes this descriptor, or null.
  template <class Descriptor>
  const Metric* find() const {
    const auto found = std::ranges::find(metrics, &Descriptor::info, &Metric::info);
    return found != metrics.end() ? &*found : nullptr;
  }
  /// Conclusions about a metric go by its first average or, if it has none, by each class.
  bool leads_its_metric(i64 estimand) const;
};

/// With `custom` metrics, the plan has no default metrics: only those that the options ask for.
Plan make_plan(const PreparedData& data, const Options& options, const CustomMetrics& custom = {});

}  // namespace bulkmetrics::host
