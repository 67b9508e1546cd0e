// Upper estimates of the working memory that an evaluation needs, from its columns and options.
#pragma once

#include "core/problem.hpp"

namespace bulkmetrics::host {

/// All sizes are in bytes.
struct Footprint {
  double row = 0;             // A row takes this much when all rows are evaluated in memory.
  double block_row = 0;       // A row takes this much in the most demanding task on a block.
  double partition_item = 0;  // An item takes this much in a partition of a ranking.
};

Footprint footprint_of(const Problem& problem, const Options& options, bool on_gpu);

}  // namespace bulkmetrics::host
