// Moving elements apart by a byte each, in parallel and without changing their order.
#pragma once

#include "kernels/cpu/workers.hpp"
#include "kernels/requests.hpp"

namespace bulkmetrics::kernels {

/// The places of the flags that are 1. The others are 0.
Array<i64> indices_of_ones(Workers& workers, Memory& memory, const Array<u8>& flags);

TaggedKeys partition_by_tag(Workers& workers, Memory& memory, const TaggedKeys& tagged);

}  // namespace bulkmetrics::kernels
