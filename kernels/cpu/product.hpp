// The matrix product that resamples sums by bucket.
#pragma once

#include "kernels/common/bucket_tables.hpp"
#include "kernels/cpu/isa.hpp"
#include "kernels/cpu/workers.hpp"
#include "kernels/memory.hpp"

namespace bulkmetrics::kernels {

void multiply(Workers& workers, Memory& memory, Isa isa, const BucketProduct& product);

}  // namespace bulkmetrics::kernels
