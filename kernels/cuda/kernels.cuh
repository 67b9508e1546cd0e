// The kernels behind the CUDA executor. Each runs a stage's functor.
#pragma once

#include <cub/block/block_reduce.cuh>

#include "kernels/common/draws.hpp"
#include "kernels/common/marks.hpp"
#include "kernels/cuda/team.cuh"
#include "kernels/stages/tiles.hpp"

namespace bulkmetrics::kernels {

constexpr int kBlock = 256;
/// Sweeps hold eight resamples' sums in registers, and small blocks pack those better.
constexpr int kSweepBlock = 128;
/// Independent loads that a thread of a streaming kernel keeps in flight.
constexpr int kUnroll = 4;
constexpr int kSharedBins = 2048;

__device__ inline i64 thread_index() { return i64{blockIdx.x} * blockDim.x + threadIdx.x; }
__device__ inline i64 thread_count() { return i64{gridDim.x} * blockDim.x; }

template <class F>
__global__ void __launch_bounds__(kBlock) for_each_kernel(i64 size, F f) {
  for (i64 index = thread_index(); index < size; index += thread_count()) f(index);
}

template <class F>
struct AtPair {
  i64 columns;
  F f;

  __device__ void operator()(i64 index) const {
    const i64 row = index / columns;
    f(row, index - row * columns);
  }
};

template <class F>
__global__ void __launch_bounds__(kBlock) team_kernel(i64 size, F f) {
  if (thread_index() / kWarp < size) f(thread_index() / kWarp, WarpTeam{});
}

template <class Key>
__device__ void put(Key* keys, i64 index, Key key) {
  keys[index] = key;
}

struct TaggedTarget {
  u32* keys;
  u8* tags;
};

__device__ inline void put(TaggedTarget target, i64 index, TaggedKey tagged) {
  target.keys[index] = tagged.key;
  target.tags[index] = tagged.tag;
}

/// Puts each `f(i)` in the target. All of a thread's loads are issued before its first store.
template <class T, class Target, class F>
__global__ void __launch_bounds__(kBlock) encode_kernel(i64 size, F f, Target target) {
  const i64 first = i64{blockIdx.x} * (kBlock * kUnroll) + threadIdx.x;
  T own[kUnroll];
  BM_FOR_LANES(item, kUnroll) own[item] = f(min(first + item * kBlock, size - 1));
  BM_FOR_LANES(item, kUnroll) {
    if (first + item * kBlock < size) put(target, first + item * kBlock, own[item]);
  }
}

template <class T>
struct ElementOf {
  const T* values;

  __device__ T operator()(i64 index) const { return values[index]; }
};

/// Threads share the indices of a range. Each calls `use(f(index))` for its own, with several loads
/// in flight.
template <class Index, class F, class Use>
__device__ void for_each_value(Range range, Index thread, Index threads, const F& f,
                               const Use& use) {
  constexpr int kInFlight = sizeof(decltype(f(0))) <= 4 ? 2 * kUnroll : kUnroll;
  const auto size = static_cast<Index>(range.size());
  Index place = thread;
  for (; place + (kInFlight - 1) * threads < size; place += kInFlight * threads) {
    decltype(f(0)) own[kInFlight];
    BM_FOR_LANES(item, kInFlight) own[item] = f(range.begin + place + item * threads);
    BM_FOR_LANES(item, kInFlight) use(own[item]);
  }
  for (; place < size; place += threads) use(f(range.begin + place));
}

/// Bytes are loaded 16 at a time, where both columns are aligned for that.
template <class Index, class F, class Use>
__device__ void for_each_value(Range range, Index thread, Index threads, const OfBytes<F>& f,
                               const Use& use) {
  constexpr i64 kWide = sizeof(uint4);
  const bool is_aligned =
      (reinterpret_cast<u64>(f.first) | reinterpret_cast<u64>(f.second)) % kWide == 0;
  const i64 begin = is_aligned ? min(divide_up(range.begin, kWide) * kWide, range.end) : range.end;
  const i64 end = range.end - (range.end - begin) % kWide;
  const auto use_four = [&](u32 first, u32 second) {
    BM_FOR_LANES(byte, 4)
    use(f.f(static_cast<u8>(first >> 8 * byte), static_cast<u8>(second >> 8 * byte)));
  };
  for (i64 index = range.begin + thread; index < begin; index += threads) use(f(index));
#pragma unroll 2
  for (i64 index = begin + kWide * thread; index < end; index += kWide * threads) {
    const uint4 first = *reinterpret_cast<const uint4*>(f.first + index);
    const uint4 second = *reinterpret_cast<const uint4*>(f.second + index);
    use_four(first.x, second.x);
    use_four(first.y, second.y);
    use_four(first.z, second.z);
    use_four(first.w, second.w);
  }
  for (i64 index = end + thread; index < range.end; index += threads) use(f(index));
}

/// One total a block.
template <class T, class F>
__global__ void __launch_bounds__(kBlock) reduce_kernel(i64 size, F f, T* totals) {
  using BlockReduce = cub::BlockReduce<T, kBlock>;
  __shared__ typename BlockReduce::TempStorage storage;
  T total{};
  for_each_value({0, size}, thread_index(), thread_count(), f,
                 [&](const T& value) { total = total + value; });
  total = BlockReduce(storage).Reduce(total, Plus{});
  if (threadIdx.x == 0) totals[blockIdx.x] = total;
}

/// Calls `use(increment)` in every lane of a warp together, with an amount of 0 past the end.
template <class F, class Use>
__device__ void for_each_increment(i64 size, i64 columns, const F& f, const Use& use) {
  for (i64 start = i64{blockIdx.x} * (kBlock * kUnroll); start < size;
       start += thread_count() * kUnroll) {
    Increment own[kUnroll];
    BM_FOR_LANES(item, kUnroll) {
      const i64 index = min(start + item * kBlock + threadIdx.x, size - 1);
      const i64 row = columns == 1 ? index : index / columns;
      own[item] = finish(f, f(row, index - row * columns));
    }
    BM_FOR_LANES(item, kUnroll)
    use(start + item * kBlock + threadIdx.x < size ? own[item] : Increment{0, 0});
  }
}

/// Few bins are gathered in shared memory, where the blocks do not contend. Amounts of 1 have
/// 32-bit counters of their own, since shared memory has no native 64-bit addition.
template <class F>
__global__ void __launch_bounds__(kBlock)
    shared_histogram_kernel(i64 size, i64 columns, int bins, F f, i64* totals) {
  __shared__ u32 ones[kSharedBins];
  __shared__ i64 others[kSharedBins];
  for (int bin = threadIdx.x; bin < bins; bin += kBlock) others[bin] = ones[bin] = 0;
  __syncthreads();
  for_each_increment(size, columns, f, [&](Increment increment) {
    if (increment.amount == 1) {
      atomicAdd(&ones[increment.bin], 1U);
    } else if (increment.amount != 0) {
      atomic_add(others[increment.bin], increment.amount);
    }
  });
  __syncthreads();
  for (int bin = threadIdx.x; bin < bins; bin += kBlock) {
    if (const i64 total = ones[bin] + others[bin]; total != 0) atomic_add(totals[bin], total);
  }
}

constexpr int kCountBlock = 512;

/// A block counts a stretch of one run in its shared memory.
template <class F>
__global__ void __launch_bounds__(kCountBlock)
    count_kernel(i64 length, i64 stretch, int bins, F f, i64* totals) {
  extern __shared__ u32 counts[];
  const i64 blocks_per_run = divide_up(length, stretch);
  const i64 run = blockIdx.x / blocks_per_run;
  const i64 skipped = blockIdx.x % blocks_per_run * stretch;
  const i64 first = run * length + skipped;
  const i64 size = min(stretch, length - skipped);
  for (int bin = threadIdx.x; bin < bins; bin += kCountBlock) counts[bin] = 0;
  __syncthreads();
  for_each_value<int>({first, first + size}, threadIdx.x, kCountBlock, f,
                      [&](u32 bin) { atomicAdd(&counts[bin], 1U); });
  __syncthreads();
  for (int bin = threadIdx.x; bin < bins; bin += kCountBlock) {
    if (counts[bin] != 0) atomic_add(totals[run * bins + bin], counts[bin]);
  }
}

template <class F>
struct InRun {
  i64 length;
  i64 bins;
  F f;

  __device__ Increment operator()(i64 run, i64 place) const {
    return {run * bins + f(run * length + place), 1};
  }
};

/// For many bins. Lanes that add 1 to the same bin do it in one atomic.
template <class F>
__global__ void __launch_bounds__(kBlock)
    global_histogram_kernel(i64 size, i64 columns, F f, i64* totals) {
  for_each_increment(size, columns, f, [&](Increment increment) {
    const u32 peers = WarpTeam::peers(increment.amount == 1 ? increment.bin : -1);
    if (increment.amount == 1)
      increment.amount = WarpTeam::member() == highest_one(peers) ? count_ones(peers) : 0;
    if (increment.amount != 0) atomic_add(totals[increment.bin], increment.amount);
  });
}

/// A warp's ballots are the words.
template <class F>
__global__ void __launch_bounds__(kBlock) marks_kernel(i64 size, F f, MarkWord* words) {
  const i64 first = i64{blockIdx.x} * (kBlock * kUnroll) + threadIdx.x;
  Mark marks[kUnroll];
  BM_FOR_LANES(item, kUnroll) {
    const i64 entry = min(first + item * kBlock, size - 1);
    marks[item] = f(entry, entry == size - 1);
  }
  BM_FOR_LANES(item, kUnroll) {
    const i64 entry = first + item * kBlock;
    const MarkWord word{__ballot_sync(kWholeWarp, entry < size && marks[item].positive),
                        __ballot_sync(kWholeWarp, entry < size && marks[item].ends_group)};
    if (entry < size && bit_of(entry) == 0) words[word_of(entry)] = word;
  }
}

/// The point estimate: a thread walks a tile, reading 32 entries' marks in one load.
template <class Draws, class F>
__global__ void __launch_bounds__(kSweepBlock) point_kernel(Tiles tiles, F f) {
  if (thread_index() < tiles.count) f(tiles[thread_index()], 0, Draws{});
}

/// A thread walks a tile for eight resamples. With enough resamples a warp shares its tile, so its
/// loads are broadcasts and its branches uniform; with few, it takes several tiles. Asking for one
/// resident block keeps ptxas from spilling to fit more.
template <template <class> class Draws, class F>
__global__ void __launch_bounds__(kSweepBlock, 1)
    resample_kernel(Tiles tiles, const __grid_constant__ Draw draw, int threads_per_tile, F f) {
  __shared__ u32 single_table[kSingleColumns];  // One bank a column: lookups never conflict.
  if (threadIdx.x < kSingleColumns) single_table[threadIdx.x] = draw.entries[threadIdx.x];
  __syncthreads();

  const i64 tile = thread_index() / threads_per_tile;
  const i64 first_lane = (thread_index() - tile * threads_per_tile) * ScalarSource::kLanes;
  if (tile >= tiles.count || first_lane >= draw.lanes) return;
  f(tiles[tile], first_lane, Draws<ScalarSource>{{single_table}, draw, draw.first + first_lane});
}

}  // namespace bulkmetrics::kernels
