// Cross-validation: the folds of out-of-fold predictions, their summary, and comparing models.
#pragma once

#include "evaluate/slicing_job.hpp"

namespace bulkmetrics::host {

/// About folds that lack a class, are unbalanced or share a cluster.
void warn_about_folds(const SlicingJob& job, Report& report);

/// Fills `Report::folds`, and replaces the comparisons of folds by one test across them.
void summarise_folds(const PreparedData& data, const Plan& plan, const Options& options,
                     Report& report);

}  // namespace bulkmetrics::host
