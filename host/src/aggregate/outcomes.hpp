#pragma once

#include "aggregate/aggregator.hpp"

namespace bulkmetrics::host {

/// Divides the rows by slice, true class and predicted class.
Cells matrix_cells(SamplingDesign& design, ModelData& model);

/// Sums each class's tn, fp, fn and tp by reading every row.
RowSums sum_outcomes(SamplingDesign& design, ModelData& model);

/// Whether the rows in a cell of a confusion matrix are interchangeable, and can share one draw.
bool collapses_outcomes(const SamplingDesign& design);

/// Gives the same sums as `sum_outcomes`, from the confusion counts if the outcomes collapse.
RowSums sum_outcomes_by_cell(Aggregator& aggregator, SamplingDesign& design, ModelData& model);

}  // namespace bulkmetrics::host
