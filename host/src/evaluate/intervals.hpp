// Sets the standard errors and limits of results, or of comparisons, from their resamples.
#pragma once

#include "evaluate/result_batch.hpp"
#include "stats/statistics.hpp"

namespace bulkmetrics::host {

/// What the intervals of a batch are made from. The arrays are at [record][resample] on the back
/// end, and are null where no method needs them.
struct Variation {
  /// For each record that is a mean over classes or groups, how many of them have a value.
  std::vector<i64> defined_parts;
  Array<double> bootstrap{};
  Array<double> jackknife{};
  /// DeLong's standard error in each slice. It replaces the resamples if it is there.
  const std::vector<double>* delong = nullptr;
};

/// The effective number of rows, clusters or groups that a record rests on.
double sample_size(const ResultBatch& batch, i64 index, const Variation& variation);

/// Whether any record of the batch may take BCa, which needs the jackknife.
bool needs_jackknife(const ResultBatch& batch);

/// Leaves the estimate without an interval if the limits are undefined.
void set_limits(Estimate& estimate, Interval method, Limits limits);

/// Records that already have limits keep them. DeLong's are clipped to between `min` and 1.
void set_intervals(const ResultBatch& batch, const std::function<Estimate&(i64)>& record_at,
                   const Variation& variation, double min);

}  // namespace bulkmetrics::host
