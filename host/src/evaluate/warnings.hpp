// What a reader should know before trusting the numbers.
#pragma once

#include "evaluate/slicing_job.hpp"

namespace bulkmetrics::host {

/// Below these sizes the coverage study finds intervals that miss too often; see
/// docs/intervals.md.
constexpr double kReliableClassRows = 200;
constexpr double kReliableClusters = 200;

/// About the amount of data in the whole, or in the slices of one slicing.
void warn_about_sizes(const SlicingJob& job, Report& report);

/// About the scores, the settings and the finished results. Also drops repeated warnings.
void warn_about_results(const PreparedData& data, const Plan& plan, const Bootstrap& settings,
                        Report& report);

}  // namespace bulkmetrics::host
