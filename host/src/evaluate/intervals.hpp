// Sets the standard errors and limits of results, or of comparisons, from their resamples.
#pragma once

#include "evaluate/evidence.hpp"
#include "evaluate/result_batch.hpp"
#include "stats/statistics.hpp"

namespace bulkmetrics::host {

/// What the intervals of a batch are made from. The arrays are at [record][resample] on the back
/// end, and are null where no method needs them.
struct Variation {
  std::vector<Evidence> evidence;
  Array<double> bootstrap{};
  Array<double> jackknife{};
  /// DeLong's standard error in each slice. It replaces the resamples if it is there.
  const std::vector<double>* delong = nullptr;
};

/// Whether any record of the batch may take BCa, which needs the jackknife.
bool needs_jackknife(const ResultBatch& batch);

/// Whether the interval has no width, apart from rounding.
bool is_point(const Estimate& estimate);

/// Leaves the estimate without an interval if the limits are undefined.
void set_limits(Estimate& estimate, Interval method, Limits limits);

/// Results that already have limits keep them.
void set_result_intervals(const ResultBatch& batch, i32 model, const Variation& variation);

/// Also sets the p-values, which agree with the intervals. The pairs' records follow each other.
void set_comparison_intervals(const ResultBatch& batch, std::span<const i32> pairs,
                              const Variation& variation);

/// Tests a difference by the mean and spread of its resamples. It is NaN with too little data.
double p_value_of_difference(const ResultBatch& batch, const Evidence& evidence, double value,
                             const kernels::ResampleSummary& summary);

}  // namespace bulkmetrics::host
