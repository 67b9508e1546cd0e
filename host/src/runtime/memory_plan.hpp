// Fitting a call to the memory: all rows at once if they fit, and otherwise in parts.
#pragma once

#include "runtime/runner.hpp"
#include "storage/batch_store.hpp"

namespace bulkmetrics::host {

Report evaluate_to_fit(const Session& session, const Problem& problem, const Options& options);

/// `shape` is that of the batches, with the task that they are to be read for.
Report evaluate_batches(Runner& runner, const Batch& shape, const BatchStore& batches,
                        const Options& options);

/// For an analysis that cannot run in parts. Throws if it would pass the options' memory limit.
void require_fit(const Session& session, const char* analysis,
                 std::initializer_list<const Problem*> problems, const Options& options);

}  // namespace bulkmetrics::host
