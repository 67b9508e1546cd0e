// A feature as numbers: their distribution, and bins at its quantiles.
#pragma once

#include <vector>

#include "prepare/sampling_design.hpp"

namespace bulkmetrics::host {

/// Text as numbers, where a word is missing.
Scores numbers_in(const PreparedData& data, const Slicing& categories);

/// A segment for each slice of the design, which is not resampled.
kernels::Distribution distribution_of(SamplingDesign& design, const Scores& numbers);

/// For each segment, the `bins` - 1 upper edges of bins of equal weight. A number that is several
/// of the quantiles gets a bin to itself, so that the rest of a feature that is mostly one value is
/// still told from it.
std::vector<double> bin_edges(Backend& backend, const kernels::Distribution& of, i64 bins);

}  // namespace bulkmetrics::host
