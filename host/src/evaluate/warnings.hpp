// Warns about what a reader should know before trusting the numbers.
#pragma once

#include "evaluate/slicing_job.hpp"

namespace bulkmetrics::host {

/// In simulations, intervals miss the true value too often below these effective sizes.
constexpr double kReliableClassRows = 200;
constexpr double kReliableClusters = 200;

/// Whether the weights have so long a tail that other samples would hold far heavier rows.
bool has_heavy_weights(const PreparedData& data, const SampleSize& all);

/// Warns if the whole data, or some slices of the job's slicing, have too few rows or clusters.
void warn_about_sizes(const SlicingJob& job, Report& report);

/// Records and warns about those of these slices that the report lacks, as their rows were dropped.
void note_vanished_slices(std::set<SliceKey> keys, Report& report);

/// Warns about the scores, the settings and the finished results, and drops repeated warnings.
void warn_about_results(const PreparedData& data, const Plan& plan, const Bootstrap& settings,
                        Report& report);

}  // namespace bulkmetrics::host
