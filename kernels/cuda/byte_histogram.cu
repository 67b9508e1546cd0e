// Counting the cells of one or two columns of bytes, at the speed of memory.
#include <cstdint>

#include "kernels/cuda/algorithms.cuh"
#include "kernels/cuda/launch.cuh"
#include "kernels/stages/executor.hpp"

namespace bulkmetrics::kernels {
namespace {

constexpr int kThreads = 512;
constexpr int kBytesPerLoad = sizeof(uint4);
/// Enough that a block's tables and totals are a small share of its traffic.
constexpr i64 kMinRowsPerBlock = i64{1} << 17;

/// The first `loads` x 16 rows are read 16 at a time, and the rest one by one.
template <bool kHasInner>
__global__ void __launch_bounds__(kThreads) byte_cells_kernel(Cells cells, i64 loads, i64* totals) {
  __shared__ u32 outer_share[kByteValues];
  __shared__ u32 inner_share[kByteValues];
  __shared__ u32 counts[kMaxByteCells];
  const auto bins = static_cast<int>(cells.size());
  if (threadIdx.x < kByteValues) {
    outer_share[threadIdx.x] = cells.outer_share(threadIdx.x);
    inner_share[threadIdx.x] = cells.inner_share(threadIdx.x);
  }
  for (int bin = threadIdx.x; bin < bins; bin += kThreads) counts[bin] = 0;
  __syncthreads();

  const auto count_four = [&](u32 outer, u32 inner) {
    BM_FOR_LANES(byte, 4) {
      const u32 share = kHasInner ? inner_share[inner >> 8 * byte & 0xff] : 0;
      atomicAdd(&counts[outer_share[outer >> 8 * byte & 0xff] + share], 1U);
    }
  };
  const i64 thread = i64{blockIdx.x} * kThreads + threadIdx.x;
  const i64 threads = i64{gridDim.x} * kThreads;
  for (i64 load = thread; load < loads; load += threads) {
    const uint4 outer = static_cast<const uint4*>(cells.outer.view.data)[load];
    const uint4 inner = kHasInner ? static_cast<const uint4*>(cells.inner.view.data)[load] : outer;
    count_four(outer.x, inner.x);
    count_four(outer.y, inner.y);
    count_four(outer.z, inner.z);
    count_four(outer.w, inner.w);
  }
  for (i64 row = loads * kBytesPerLoad + thread; row < cells.rows; row += threads)
    atomicAdd(&counts[cells(row)], 1U);

  __syncthreads();
  for (int bin = threadIdx.x; bin < bins; bin += kThreads) {
    if (counts[bin] != 0) atomic_add(totals[bin], counts[bin]);
  }
}

bool is_aligned(const CodeView& codes) {
  return reinterpret_cast<std::uintptr_t>(codes.view.data) % kBytesPerLoad == 0;
}

}  // namespace

Array<i64> count_byte_cells(CudaContext& context, const Cells& cells) {
  Array<i64> totals = context.zeros(cells.size());
  const bool aligned = is_aligned(cells.outer) && is_aligned(cells.inner);
  const i64 resident = i64{context.multiprocessors()} * (2048 / kThreads);
  launch(context, cells.inner.is_bytes() ? byte_cells_kernel<true> : byte_cells_kernel<false>,
         min(divide_up(cells.rows, kMinRowsPerBlock), resident), kThreads, cells,
         aligned ? cells.rows / kBytesPerLoad : 0, totals.data());
  return totals;
}

}  // namespace bulkmetrics::kernels
