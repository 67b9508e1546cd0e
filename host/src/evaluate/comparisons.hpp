// Compares each model with the first one, on the same resamples.
#pragma once

#include "evaluate/intervals.hpp"

namespace bulkmetrics::host {

/// Fills in the comparisons of some of the plan's pairs, once their models' results are there.
/// `delong` has the standard errors of a single pair's differences, or is null if they come from
/// the resamples.
void fill_comparisons(const ResultBatch& batch, std::span<const i32> pairs,
                      std::span<const Variation> variations, const std::vector<double>* delong);

/// Applies Holm's method to each quantity's comparisons, taken over all slices and models.
void adjust_p_values(Report& report);

/// Adds to each comparison that is not significant the difference that would be, 4 times in 5.
void note_detectable_differences(double confidence, Report& report);

/// Keeps, of every pair of models, those with the best one, and makes it their baseline. Their
/// intervals then allow for its having been chosen.
void keep_comparisons_with_best(const Plan& plan, const Bootstrap& settings, Report& report);

}  // namespace bulkmetrics::host
