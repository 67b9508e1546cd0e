// Reduces each row of class scores to the few numbers that a sum over the rows needs.
#pragma once

#include "aggregate/aggregator.hpp"

namespace bulkmetrics::host {

/// Gives at least the parts that sums of this kind read, or else those that an accumulator kept.
/// `owner` holds what is computed for this call alone.
std::map<SummaryPart, View> summary_for(SumKind kind, const PreparedData& data, ModelData& model,
                                        Workspace& owner);

}  // namespace bulkmetrics::host
