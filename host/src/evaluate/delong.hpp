// The variance of the AUC, and of a difference of AUCs on the same rows, after DeLong, DeLong and
// Clarke-Pearson (Biometrics 44, 1988). Each row's placement comes from one sort.
#pragma once

#include <vector>

#include "prepare/sample_sizes.hpp"

namespace bulkmetrics::host {

/// Standard errors for each slice; NaN where a class has fewer than two rows.
struct DeLongErrors {
  std::vector<double> own;
  std::vector<double> paired;  // These are for the difference from the first model.
};

/// One entry for each model. Those without scores are empty.
std::vector<DeLongErrors> delong_errors(PreparedData& data, const Slicing& slicing,
                                        const SampleSizes& sample_sizes);

}  // namespace bulkmetrics::host
