// Evaluating rows that are never all in one place.
#pragma once

#include "evaluate/evaluate.hpp"
#include "out_of_core/job.hpp"

namespace bulkmetrics::host {

/// What the request has that needs all rows at once, if anything.
std::optional<std::string> needs_all_rows(const Problem& problem, const Options& options);

/// `shape` says what the batches' columns mean.
Report evaluate_out_of_core(const Session& session, Scheduler& scheduler, const Capacity& capacity,
                            const Batch& shape, const std::vector<StoredBatch>& batches,
                            const Options& options);

}  // namespace bulkmetrics::host
