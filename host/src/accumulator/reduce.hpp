// Shrinks batches without changing the metrics that were asked for.
#pragma once

#include "prepare/data.hpp"
#include "storage/batch.hpp"

namespace bulkmetrics::host {

// A column that these functions replace is owned by the workspace or the batch, so keep both alive.

/// Keeps only the `size` rows listed in `rows`, an array in the back end's memory.
void keep_rows(Workspace& workspace, const i64* rows, i64 size, Batch& batch);

/// Replaces scores with the predictions that they give, and with any summary that the metrics
/// need. `data` must hold the same rows as `batch`.
void keep_predictions(PreparedData& data, const Options& options, Batch& batch);

/// Merges rows that differ only in count and weight. The merged row has the sum of their counts and
/// the count-weighted mean of their weights.
void merge_equal_rows(Workspace& workspace, Batch& batch);

}  // namespace bulkmetrics::host
