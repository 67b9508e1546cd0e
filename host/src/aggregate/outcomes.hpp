#pragma once

#include "aggregate/aggregator.hpp"

namespace bulkmetrics::host {

/// `SumKind::Outcomes`, of the rows in the design's data.
RowSums sum_outcomes(SamplingDesign& design, ModelData& model);

/// The same, from the counts of the confusion matrices if rows of one cell are alike.
RowSums sum_outcomes_by_cell(Aggregator& aggregator, SamplingDesign& design, ModelData& model);

}  // namespace bulkmetrics::host
