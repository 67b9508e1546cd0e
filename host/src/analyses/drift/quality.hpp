// Measures how the labels and the metrics have changed, which is the drift that needs labels.
#pragma once

#include "evaluate/evaluate.hpp"

namespace bulkmetrics::host {

/// Reports the current data's results beside the reference's, with the changes and the findings. A
/// slice of the column `window` is compared with the whole reference. Each of `slices` gets
/// results, even if none of its rows has a label.
Report quality_change(const Session& session, Problem reference, Problem current,
                      const std::optional<std::string>& window, std::span<const SliceKey> slices,
                      const Options& options);

}  // namespace bulkmetrics::host
