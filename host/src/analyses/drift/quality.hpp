// Measures how the labels and the metrics have changed, which is the drift that needs labels.
#pragma once

#include "evaluate/evaluate.hpp"

namespace bulkmetrics::host {

/// With labels, shifts of the data and shifts of the labels each have this part of the significance
/// level, and losses of quality have the rest.
constexpr double kShareOfShifts = 0.25;

/// Reports the current data's results beside the reference's, with the changes and the findings. A
/// slice of the column `window` is compared with the whole reference. Each of `slices` gets
/// results, even if none of its rows has a label.
Report quality_change(const Session& session, Problem reference, Problem current,
                      const std::optional<std::string>& window, std::span<const SliceKey> slices,
                      const Options& options);

}  // namespace bulkmetrics::host
