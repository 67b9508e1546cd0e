// Reads a feature as numbers, and finds their distribution and their quantile bins.
#pragma once

#include <vector>

#include "prepare/sampling_design.hpp"

namespace bulkmetrics::host {

/// Parses the categories as numbers. Text that is not a number becomes a missing value.
Scores numbers_in(const PreparedData& data, const Slicing& categories);

/// Returns the observed distribution of the numbers, with one segment for each slice of the design.
kernels::Distribution distribution_of(SamplingDesign& design, const Scores& numbers);

/// Returns, for each segment, the `bins` - 1 upper edges of bins of equal weight. A value that
/// spans several quantiles gets a bin to itself, so that in a feature that is mostly one value the
/// other values are still told apart from it.
std::vector<double> bin_edges(Backend& backend, const kernels::Distribution& of, i64 bins);

}  // namespace bulkmetrics::host
