// Adding entries to the tables of the search for weak slices.
#include "kernels/cuda/algorithms.cuh"
#include "kernels/cuda/launch.cuh"

namespace bulkmetrics::kernels {
namespace {

constexpr int kTableThreads = 512;
constexpr int kSums = sizeof(LossSums) / sizeof(i64);
/// These fill 48 KB, and hold three features of ten ranges and a missing value.
constexpr int kSharedCells = 1536;
/// A block should have many more entries than it has cells to hand in.
constexpr i64 kEntriesPerBlock = i64{1} << 15;

/// Shared memory has no native 64-bit addition, so the halves are added apart. The scales keep most
/// amounts small, and the upper half then changes only with a carry.
__device__ void add_halves(u32& low, u32& high, i64 amount) {
  const auto own = static_cast<u32>(amount);
  const u32 carry = own != 0 && atomicAdd(&low, own) + own < own ? 1 : 0;
  if (const u32 upper = static_cast<u32>(amount >> 32) + carry; upper != 0) atomicAdd(&high, upper);
}

/// A block adds a run of entries to one table. Neighbouring blocks read the same run, which so
/// stays in the cache.
__global__ void __launch_bounds__(kTableThreads)
    tables_kernel(LossTables tables, TableEntries entries) {
  __shared__ u32 low[kSums][kSharedCells];
  __shared__ u32 high[kSums][kSharedCells];
  const FeatureSet set = tables.sets[blockIdx.x % tables.size];
  const i64 begin = blockIdx.x / tables.size * kEntriesPerBlock;
  const i64 end = min(begin + kEntriesPerBlock, entries.size);
  auto* table = reinterpret_cast<i64*>(tables.cells + set.first_cell);
  const int shared_cells = set.cells() <= kSharedCells ? set.cells() : 0;
  for (int cell = threadIdx.x; cell < shared_cells; cell += kTableThreads) {
    BM_FOR_LANES(sum, kSums) low[sum][cell] = high[sum][cell] = 0;
  }
  __syncthreads();

  for (i64 entry = begin + threadIdx.x; entry < end; entry += kTableThreads) {
    const i32 cell = entries.cell(set, entry);
    const LossSums own = entries.sums[entry];
    const i64 amounts[kSums] = {own.rows, own.weight, own.loss, own.squares};
    BM_FOR_LANES(sum, kSums) {
      if (shared_cells > 0) {
        add_halves(low[sum][cell], high[sum][cell], amounts[sum]);
      } else if (amounts[sum] != 0) {
        atomic_add(table[cell * kSums + sum], amounts[sum]);
      }
    }
  }

  __syncthreads();
  for (int index = threadIdx.x; index < shared_cells * kSums; index += kTableThreads) {
    const int sum = index % kSums;
    const int cell = index / kSums;
    const auto total = static_cast<i64>(u64{high[sum][cell]} << 32 | low[sum][cell]);
    if (total != 0) atomic_add(table[index], total);
  }
}

}  // namespace

void fill_tables(CudaContext& context, const LossTables& tables, const TableEntries& entries) {
  launch(context, tables_kernel, tables.size * divide_up(entries.size, kEntriesPerBlock),
         kTableThreads, tables, entries);
}

}  // namespace bulkmetrics::kernels
