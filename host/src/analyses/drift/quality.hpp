// The part of drift that needs labels: how the labels and the metrics have changed.
#pragma once

#include "evaluate/evaluate.hpp"

namespace bulkmetrics::host {

/// The current data's results beside the reference's, their changes, and what those amount to.
/// A slice of the column `window` is set against the whole reference. Each of `slices` has results,
/// even if none of its rows has a label.
Report quality_change(const Session& session, Problem reference, Problem current,
                      const std::optional<std::string>& window, std::span<const SliceKey> slices,
                      const Options& options);

}  // namespace bulkmetrics::host
