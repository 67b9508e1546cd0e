// The device-wide CUB algorithms, compiled once in algorithms.cu.
#pragma once

#include "cuda/context.cuh"

namespace bulkmetrics::kernels {

/// Sorts stably by bits [low_bit, high_bit).
template <class Key>
Array<Key> radix_sort(CudaContext& context, Array<Key> keys, int low_bit, int high_bit);

/// In place, from 0. `Op` is `Plus` or `Maximum`.
template <class Op>
void exclusive_scan(CudaContext& context, const Array<i64>& values, Op op);

}  // namespace bulkmetrics::kernels
