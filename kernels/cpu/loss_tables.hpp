// Adding entries to the tables of the search for weak slices.
#pragma once

#include "kernels/common/search.hpp"
#include "kernels/cpu/isa.hpp"
#include "kernels/cpu/workers.hpp"

namespace bulkmetrics::kernels {

void fill_tables(Workers& workers, Isa isa, const LossTables& tables, const TableEntries& entries);

}  // namespace bulkmetrics::kernels
