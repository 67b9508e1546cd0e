// Compares each model with the first one, on the same resamples.
#pragma once

#include "evaluate/intervals.hpp"

namespace bulkmetrics::host {

/// Fills in a model's comparisons once its results and the first model's are there. `delong` has
/// the standard errors of the differences, or is null if they come from the resamples.
void fill_comparisons(const ResultBatch& batch, i32 model, const Variation& own,
                      const Variation& baseline, const std::vector<double>* delong);

/// Applies Holm's method to each quantity's comparisons, taken over all slices and models.
void adjust_p_values(Report& report);

}  // namespace bulkmetrics::host
