// Compares a model's probabilities with what happened, bin by bin.
#pragma once

#include "evaluate/slicing_job.hpp"

namespace bulkmetrics::host {

/// The bins are those of `ece` or `ace` if one was asked for. Otherwise a binary task's have equal
/// weight.
void add_reliability(const SlicingJob& job, i32 model, const Bootstrap& settings, Report& report);

}  // namespace bulkmetrics::host
