#pragma once

#include "core/problem.hpp"

namespace bulkmetrics::host {

/// Refuses options that are out of range or do not suit the problem, before any row is read.
void check_options(const Problem& problem, const Options& options);

}  // namespace bulkmetrics::host
