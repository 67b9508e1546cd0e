// Evaluates in memory if all rows fit, and out of core otherwise.
#pragma once

#include "runtime/runner.hpp"
#include "storage/batch_store.hpp"

namespace bulkmetrics::host {

Report evaluate_to_fit(const Session& session, const Problem& problem, const Options& options);

/// `shape` describes the batches' columns, and its `task` overrides the one stored with them.
Report evaluate_batches(Runner& runner, const Batch& shape, const BatchStore& batches,
                        const Options& options);

/// Throws if an analysis, which cannot run out of core, would exceed the options' memory limit.
void require_fit(const Session& session, const char* analysis,
                 std::initializer_list<const Problem*> problems, const Options& options);

}  // namespace bulkmetrics::host
