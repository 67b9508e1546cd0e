#pragma once

#include "aggregate/aggregator.hpp"

namespace bulkmetrics::host {

/// Sums each class's tn, fp, fn and tp by reading every row.
RowSums sum_outcomes(SamplingDesign& design, ModelData& model);

/// Gives the same sums, from the confusion counts where the rows of a cell are interchangeable.
RowSums sum_outcomes_by_cell(Aggregator& aggregator, SamplingDesign& design, ModelData& model);

}  // namespace bulkmetrics::host
