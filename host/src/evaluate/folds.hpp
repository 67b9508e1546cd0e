// Cross-validation: the folds of out-of-fold predictions, their summary, and comparing models.
#pragma once

#include "evaluate/bootstrap.hpp"

namespace bulkmetrics::host {

/// Adds the slicing by repeat and fold, unless every fold is one row.
void add_folds(Slicing folds, bool repeated, PreparedData& data);

/// About folds that lack a class, are unbalanced or share a cluster.
void warn_about_folds(const SlicingJob& job, Report& report);

/// Fills `Report::folds`, and replaces the comparisons of folds by one test across them.
void summarise_folds(const PreparedData& data, const Plan& plan, const Options& options,
                     Report& report);

}  // namespace bulkmetrics::host
