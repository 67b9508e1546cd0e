// Evaluates out of core, one block at a time, so that the rows need never all be in memory.
#pragma once

#include "evaluate/evaluate.hpp"
#include "out_of_core/job.hpp"

namespace bulkmetrics::host {

/// `shape` is a batch that describes the columns of the stored `batches`. Its rows are not read.
Report evaluate_out_of_core(const Session& session, Scheduler& scheduler, const Capacity& capacity,
                            const Batch& shape, const std::vector<StoredBatch>& batches,
                            const Options& options);

}  // namespace bulkmetrics::host
