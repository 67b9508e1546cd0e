// Joins neighbouring times into the blocks that are resampled. Leaving out each of the shortest
// periods in turn gives a metric's influences in time order, and their correlation gives the
// length.
#pragma once

#include "core/session.hpp"
#include "evaluate/plan.hpp"

namespace bulkmetrics::host {

/// The number of the shortest periods that a block needs, for every metric, model, difference and
/// slice.
double periods_per_block(const Session& session, PreparedData& data, Aggregator& aggregator,
                         const Plan& plan, const ForGates& for_gates);
/// The same for the means of the features.
double periods_per_block(const PreparedData& data);

/// Replaces the shortest periods by about so many blocks.
void join_periods(double blocks, PreparedData& data);
/// Makes blocks as long as those of other data. A change in the data's own course would look like
/// a long memory, and so would hide itself.
void join_periods_like(const PreparedData& other, PreparedData& data);

}  // namespace bulkmetrics::host
