// Chooses the length of the blocks in which a series is resampled.
#pragma once

#include <vector>

namespace bulkmetrics::host {

/// The correlation of a series with itself so many steps later. NaNs count as its mean.
double autocorrelation(const std::vector<double>& series, std::size_t lag);

/// A length, in steps, beyond which the series forgets its past. It is 1 for independent steps.
/// The more series are `examined`, the more evidence it takes to find a memory in one of them.
double block_length(std::vector<double> series, double examined = 1);

}  // namespace bulkmetrics::host
