// Decides what an accumulator keeps of its rows.
#pragma once

#include <set>

#include "storage/batch.hpp"

namespace bulkmetrics::host {

/// What an accumulator keeps of its rows.
struct Retention {
  bool sums = false;         // Running sums are kept in place of the rows.
  bool predictions = false;  // Predictions and any summaries are kept in place of the scores.
  bool counts = false;       // Few rows are distinct, so equal rows are merged and counted.
  bool operator==(const Retention&) const = default;
};

Retention retention_for(const Batch& shape, const Options& options);

/// The parts of a summary of class scores that one metric reads. None can serve a ranking metric.
std::vector<SummaryPart> summary_parts(const Batch& shape, const std::string& metric);

/// The number of rows from which those of a classifier give way to `BucketSums`, if they ever do.
std::optional<i64> rows_to_sum(const Batch& shape, i64 classes, const Options& options);

/// Replaces each formula by its built-in metrics, and any other part of it by "all", as that may
/// read anything.
Names with_parts_of_formulas(const Names& metrics, Task task);

}  // namespace bulkmetrics::host
