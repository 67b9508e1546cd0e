// In a mean or ranking task with groups, each group gets its values first and then counts as one
// row. Slices, weights, clusters and intervals then work as they do for any mean.
#pragma once

#include "evaluate/plan.hpp"

namespace bulkmetrics::host {

bool is_judged_by_group(const Problem& problem);

/// Replaces the rows of `data` by its groups. Throws if a group's rows differ in weight, cluster,
/// slice or fold.
void reduce_to_groups(const Problem& problem, const Options& options, const Plan& plan,
                      PreparedData& data);

/// Adds to the whole data's results how many queries could only score 0.
void note_empty_queries(const PreparedData& data, const Plan& plan, Report& report);

}  // namespace bulkmetrics::host
