// Summarises the whole input, so that each block is encoded as if all rows were in memory.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "bulkmetrics/report.hpp"
#include "prepare/time_sample.hpp"

namespace bulkmetrics::host {

struct InputSummary {
  i64 rows = 0;  // This excludes dropped rows and rows with a count of 0.
  i64 dropped_rows = 0;
  i64 total_rows = 0;  // Each row is taken `count` times.
  /// The distinct labels, then each model's predicted ones, of a binary or multiclass task.
  std::vector<std::set<std::string>> labels;
  /// The range of each model's scores or regression predictions, in float64 if types differ.
  std::vector<std::optional<ColumnStats>> outputs;
  std::optional<ColumnStats> weights;
  /// Each binary class's range of weights. It needs the classes, so a second pass fills it in.
  kernels::ClassWeightRange class_weights;
  /// The ids of the clusters. Collecting stops once there are more than `kFewClusters`.
  std::set<i64> clusters;
  double max_count = 1;
  TimeSample times;
  std::set<SliceKey> vanished_slices;  // Those that lost all of their rows in some block.

  std::map<std::string, std::optional<ColumnStats>> ranges;  // Of the columns that formulas read.

  BM_FIELDS(rows, dropped_rows, total_rows, labels, outputs, weights, class_weights, clusters,
            AddedIn{2, max_count}, AddedIn{4, times}, AddedIn{4, vanished_slices},
            AddedIn{5, ranges})

  void add(const InputSummary& other);
};

/// Widens the range of values in `stats` so that it holds `other`.
void cover(std::optional<ColumnStats>& stats, const std::optional<ColumnStats>& other);

/// Whether the column holds integers so large that float64 may round them.
bool exceeds_float64(const ColumnStats& stats);
/// Throws for such integers. Batches of different types need this, as they are merged in float64.
void require_float64(const ColumnStats& stats);

}  // namespace bulkmetrics::host
