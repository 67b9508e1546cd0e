// The part of drift that needs labels: how the labels and the metrics have changed.
#pragma once

#include "evaluate.hpp"

namespace bulkmetrics::host {

/// The current data's results beside the reference's, their changes, and what those amount to.
/// A slice of the column `window` is set against the whole reference.
Report quality_change(const Session& session, const Problem& reference, const Problem& current,
                      const std::optional<std::string>& window, const Options& options);

/// The slice of the reference that a slice of the current data is set against.
SliceKey reference_key(const SliceKey& current, const std::optional<std::string>& window);

}  // namespace bulkmetrics::host
