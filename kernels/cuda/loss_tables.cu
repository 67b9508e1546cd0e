// Adding entries to the tables of the search for weak slices.
#include "kernels/cuda/algorithms.cuh"
#include "kernels/cuda/launch.cuh"

namespace bulkmetrics::kernels {
namespace {

constexpr int kTableThreads = 1024;
constexpr int kSums = sizeof(LossSums) / sizeof(i64);
constexpr int kMostTablesInBlock = 6;
/// A block should have many more entries than it has cells to hand in.
constexpr i64 kWordsPerBlock = i64{1} << 14;

constexpr int kHeld = 4;  // A thread keeps these entries' sums, and loads their bins as one word.

/// Shared memory has no native 64-bit addition, so the halves are added apart. The scales keep most
/// amounts small, and the upper half then changes only with a carry.
__device__ void add_halves(u32* low, u32* high, const i32 (&cells)[kHeld],
                           const i64 (&amounts)[kHeld]) {
  u32 upper[kHeld];
  u32 any = 0;
  BM_FOR_LANES(item, kHeld) {
    any |= upper[item] = static_cast<u32>(
        (atomicAdd(low + cells[item], static_cast<u32>(amounts[item])) + amounts[item]) >> 32);
  }
  if (any == 0) return;
  BM_FOR_LANES(item, kHeld) {
    if (upper[item] != 0) atomicAdd(high + cells[item], upper[item]);
  }
}

/// A block adds a run of entries to a few tables, each of which has `room` cells of shared memory.
/// A larger table stays in global memory. Neighbouring blocks read the same run, which so stays in
/// the cache.
__global__ void __launch_bounds__(kTableThreads)
    tables_kernel(LossTables tables, TableEntries entries, int in_block, int room) {
  extern __shared__ u32 halves[];  // [table][sum][low or high][cell]
  const i64 blocks_per_run = divide_up(tables.longest.size(), in_block);
  const i64 first_set = tables.longest.begin + blockIdx.x % blocks_per_run * in_block;
  const auto used = static_cast<int>(min<i64>(in_block, tables.longest.end - first_set));
  const i64 words = entries.stride / kHeld;
  const i64 begin = blockIdx.x / blocks_per_run * kWordsPerBlock;
  const auto half_of = [&](int table, int sum, int half) {
    return halves + ((table * kSums + sum) * 2 + half) * room;
  };
  const auto in_memory = [&](int table) {
    return reinterpret_cast<i64*>(tables.cells + tables.sets[first_set + table].first_cell);
  };
  for (int place = threadIdx.x; place < used * kSums * 2 * room; place += kTableThreads)
    halves[place] = 0;
  __syncthreads();

  for (i64 word = begin + threadIdx.x; word < min(begin + kWordsPerBlock, words);
       word += kTableThreads) {
    i64 amounts[kSums][kHeld];
    u32 present = 0;
    BM_FOR_LANES(item, kHeld) {
      const i64 entry = TableEntries::entry_in_warps(word * kHeld + item);
      const bool is_there = entry < entries.size;
      const LossSums own = is_there ? entries.sums[entry] : LossSums{};
      present |= is_there ? 0xffU << 8 * item : 0;
      amounts[0][item] = own.rows;
      amounts[1][item] = own.weight;
      amounts[2][item] = own.loss;
      amounts[3][item] = own.squares;
    }

    for (int table = 0; table < used; ++table) {
      const FeatureSet& set = tables.sets[first_set + table];
      i32 cells[kHeld] = {};
      BM_FOR_LANES(place, kMaxConditions) {
        const u32 bins = present & reinterpret_cast<const u32*>(
                                       entries.bins)[set.features[place] * words + word];
        BM_FOR_LANES(item, kHeld)
        cells[item] += set.strides[place] * static_cast<i32>(bins >> 8 * item & 0xff);
      }
      const bool is_shared = set.cells() <= room;
      BM_FOR_LANES(sum, kSums) {
        if (!is_shared) {
          BM_FOR_LANES(item, kHeld)
          atomic_add(in_memory(table)[cells[item] * kSums + sum], amounts[sum][item]);
        } else if (sum >= 2 || entries.weight_of_row == 0) {
          add_halves(half_of(table, sum, 0), half_of(table, sum, 1), cells, amounts[sum]);
        } else if (sum == 0) {  // Single rows never carry, and their number tells their weight.
          BM_FOR_LANES(item, kHeld)
          atomicAdd(half_of(table, 0, 0) + cells[item], static_cast<u32>(amounts[0][item]));
        }
      }
    }
  }
  __syncthreads();

  for (int table = 0; table < used; ++table) {
    const int cells = tables.sets[first_set + table].cells();
    for (int index = threadIdx.x; cells <= room && index < cells * kSums; index += kTableThreads) {
      const int sum = index % kSums;
      const int cell = index / kSums;
      auto total =
          static_cast<i64>(u64{half_of(table, sum, 1)[cell]} << 32 | half_of(table, sum, 0)[cell]);
      if (sum == 1) total += entries.weight_of_row * half_of(table, 0, 0)[cell];
      if (total != 0) atomic_add(in_memory(table)[index], total);
    }
  }
}

}  // namespace

void fill_tables(CudaContext& context, const LossTables& tables, const TableEntries& entries) {
  const i64 cells = context.shared_bytes() / i64{sizeof(LossSums)};
  const i64 room = min(tables.widest, cells);
  const i64 in_block = min<i64>(cells / room, kMostTablesInBlock);
  launch_with_shared(context, tables_kernel,
                     divide_up(tables.longest.size(), in_block) *
                         divide_up(entries.stride / kHeld, kWordsPerBlock),
                     kTableThreads, in_block * room * i64{sizeof(LossSums)}, tables, entries,
                     static_cast<int>(in_block), static_cast<int>(room));
}

}  // namespace bulkmetrics::kernels
