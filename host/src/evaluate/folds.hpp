// Checks cross-validation folds, summarises their results, and compares models across them.
#pragma once

#include "evaluate/slicing_job.hpp"

namespace bulkmetrics::host {

/// Warns about folds that lack a class, are unbalanced or share a cluster.
void warn_about_folds(const SlicingJob& job, Report& report);

/// Fills `Report::folds`, and replaces the comparisons of folds by one test across them.
void summarise_folds(const PreparedData& data, const Plan& plan, const Options& options,
                     Report& report);

}  // namespace bulkmetrics::host
