// Sums the AUCs within groups. Rows of a group are ranked against each other, so they are not
// independent: the groups are what is resampled, or the clusters that hold them.
#pragma once

#include "aggregate/aggregator.hpp"

namespace bulkmetrics::host {

RowSums sum_group_aucs(const SamplingDesign& design, ModelData& model);

}  // namespace bulkmetrics::host
