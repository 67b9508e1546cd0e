// Counting the cells of one or two columns of bytes.
#pragma once

#include <vector>

#include "kernels/cpu/workers.hpp"
#include "kernels/requests.hpp"

namespace bulkmetrics::kernels {

std::vector<i64> count_byte_cells(Workers& workers, const Cells& cells);

}  // namespace bulkmetrics::kernels
