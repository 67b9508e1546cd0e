// Upper estimates of the working memory that an evaluation needs, from its columns and options.
#pragma once

#include "core/problem.hpp"

namespace bulkmetrics::host {

/// In bytes.
struct Footprint {
  double row = 0;             // When all rows are evaluated at once.
  double block_row = 0;       // In the dearest step on a block of rows.
  double partition_item = 0;  // Of one item in a partition of a ranking.
};

Footprint footprint_of(const Problem& problem, const Options& options, bool on_gpu);

}  // namespace bulkmetrics::host
