// Filling in one metric's results and comparisons for a batch of slices: the values, the choice of
// an interval method, and the limits.
#pragma once

#include <span>
#include <vector>

#include "evaluate/bootstrap.hpp"
#include "evaluate/delong.hpp"
#include "metrics/evaluator.hpp"

namespace bulkmetrics::host {

/// One metric's targets in one family, and the place of each in `Report::quantities`.
struct MetricEstimands {
  std::vector<Estimand> estimands;
  std::vector<i32> quantities;
};

/// Each model's results are numbered [target][slice], as the back end holds their resamples.
struct ResultBatch {
  const SlicingJob& job;
  const MetricEstimands& of_metric;
  Range slices;
};

/// One model's values in a batch of slices. Those that are not needed are empty.
struct ModelValues {
  ObservedValues observed;
  ResampledValues bootstrap;
  ResampledValues jackknife;
  const DeLongErrors* delong = nullptr;
};

bool takes_delong(const Bootstrap& settings, const Metric& metric);
/// Whether the metric's interval needs the jackknife in any of these slices.
bool takes_jackknife(const SlicingJob& job, const Metric& metric, Range slices);

/// The first model is the baseline that the others are compared with.
void fill_results(const ResultBatch& batch, std::span<const ModelValues> models, Report& report);
void fill_unweighted(const ResultBatch& batch, std::size_t model, const ObservedValues& values,
                     Report& report);

}  // namespace bulkmetrics::host
