// Device-wide algorithms that take no functor, and so are compiled once: CUB's in algorithms.cu,
// Thrust's in compact.cu, and our own in byte_histogram.cu and loss_tables.cu.
#pragma once

#include "kernels/cuda/context.hpp"
#include "kernels/requests.hpp"

namespace bulkmetrics::kernels {

/// Sorts stably by bits [low_bit, high_bit).
template <class Key>
Array<Key> radix_sort(CudaContext& context, Array<Key> keys, int low_bit, int high_bit);

/// Both are stable, and look at the lowest `bits`.
TaggedKeys sort_by_key(CudaContext& context, TaggedKeys tagged, int bits);
TaggedKeys sort_by_tag(CudaContext& context, const TaggedKeys& tagged, int bits);

/// In place, from 0. `Op` is `Plus` or `Maximum`.
template <class Op>
void exclusive_scan(CudaContext& context, const Array<i64>& values, Op op);

Array<i64> indices_of_ones(CudaContext& context, const Array<u8>& flags);

Array<i64> count_byte_cells(CudaContext& context, const Cells& cells);
void fill_tables(CudaContext& context, const LossTables& tables, const TableEntries& entries);

}  // namespace bulkmetrics::kernels
