// Counts the pairs of label and prediction in each image, so that pixels need not become rows.
#pragma once

#include "runtime/runner.hpp"

namespace bulkmetrics::host {

/// The image, label, prediction and count of each pair that occurs.
using PixelPairs = std::vector<std::array<i64, 4>>;

/// Gives nothing if the columns are no integers, or if the counts would be nearly as many.
std::optional<PixelPairs> count_pixel_pairs(Runner& runner, const Column& labels,
                                            const Column& predictions, i64 images,
                                            const ProgressListener& listener);

}  // namespace bulkmetrics::host
