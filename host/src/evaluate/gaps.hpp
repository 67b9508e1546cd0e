// Measures how far apart the slices of each slicing are. The largest difference is pushed up by
// noise and never reaches 0 in a resample, so its limits come from those of the signed differences
// between all pairs of slices.
#pragma once

#include "evaluate/plan.hpp"

namespace bulkmetrics::host {

/// The report must hold the results of all of the data's slicings.
void add_gaps(const PreparedData& data, const Plan& plan, const Options& options, Report& report);

}  // namespace bulkmetrics::host
