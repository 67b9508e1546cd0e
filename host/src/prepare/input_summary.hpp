// What a block of rows must know about all the others to be encoded as it would be among them.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/base.hpp"

namespace bulkmetrics::host {

struct InputSummary {
  i64 rows = 0;  // Those that count.
  i64 dropped_rows = 0;
  i64 total_rows = 0;  // Each taken `count` times.
  /// The distinct labels, then each model's predicted ones, of a binary or multiclass task.
  std::vector<std::set<std::string>> labels;
  /// Of each model's scores, or in regression its predictions. They are float64 if types differ.
  std::vector<std::optional<ColumnStats>> outputs;
  std::optional<ColumnStats> weights;
  /// Of a binary task. It takes the classes to find this, and so a second pass.
  kernels::ClassWeightRange class_weights;
  /// The ids of the clusters, or of more than `kFewClusters` of them.
  std::set<i64> clusters;

  BM_FIELDS(rows, dropped_rows, total_rows, labels, outputs, weights, class_weights, clusters)

  void add(const InputSummary& other);
};

/// Whether they are integers that float64 would round.
bool exceeds_float64(const ColumnStats& stats);
/// Refuses those, where batches of several types meet.
void require_float64(const ColumnStats& stats);

}  // namespace bulkmetrics::host
