// Making batches smaller without changing the metrics that are asked for.
#pragma once

#include "prepare/data.hpp"
#include "storage/batch.hpp"

namespace bulkmetrics::host {

// A changed column lies in the workspace or the batch.

/// Leaves these rows, which are listed in the back end's memory.
void keep_rows(Workspace& workspace, const i64* rows, i64 size, Batch& batch);

/// Replaces scores by the predictions that come of them. The batch has the rows of `data`.
void keep_predictions(PreparedData& data, Batch& batch);

/// Gives the batch a column of counts, if it has none.
void add_counts(Batch& batch);

/// Makes one row of those that differ in nothing but their count and weight. It has the sum of
/// their counts and the mean of their weights.
void merge_equal_rows(Workspace& workspace, Batch& batch);

}  // namespace bulkmetrics::host
