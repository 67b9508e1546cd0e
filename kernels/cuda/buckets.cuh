// The kernels that sum entries by bucket, and that resample those sums.
#pragma once

#include "kernels/common/bucket_tables.hpp"
#include "kernels/cuda/row_terms.cuh"

namespace bulkmetrics::kernels {

/// How a block holds a table, or one part of a larger one, in its shared memory.
struct BlockTable {
  /// Three blocks with these fit a multiprocessor of an H100.
  static constexpr int kMostSlots = 2048;
  static constexpr int kWordsOfWarp = kMostSlots / 32;  // A bit for each slot.
  static constexpr int kBytesOfBits = kBlock / kWarp * kWordsOfWarp * sizeof(u32);

  int slots;
  int parts;
  /// Rows crowd into a few cells, which therefore have a copy for each lane or for some.
  int copies;

  BlockTable(const BucketTables& tables, i64 shared_bytes) {
    const i64 room = min<i64>((shared_bytes - kBytesOfBits) / i64{sizeof(Sums)}, kMostSlots);
    parts = static_cast<int>(divide_up(tables.slots(), room));
    slots = static_cast<int>(divide_up(tables.slots(), parts));
    // Their number decides the order of the sums, so it is the same on every card.
    const auto fitting =
        static_cast<u32>(clamped<i64>(kMostSlots * 3 / 4 / tables.slots(), 1, kWarp));
    copies = tables.buckets.size == 1 ? static_cast<int>(std::bit_floor(fitting)) : 1;
  }

  i64 bytes() const { return slots * copies * i64{sizeof(Sums)} + kBytesOfBits; }
};

constexpr u32 kNoSlot = ~u32{0};

/// Every lane of a warp calls this together. Of the lanes that have one slot, the first gets the
/// total of their terms and the others lose their slot. `bits` are the warp's, and are left clear.
__device__ inline void gather_peers(u32* bits, u32& slot, Sums& terms) {
  const u32 bit = u32{1} << slot % 32;
  const bool is_repeat = slot != kNoSlot && (atomicOr(&bits[slot / 32], bit) & bit) != 0;
  u32 repeats = WarpTeam::ballot(is_repeat);
  __syncwarp();
  if (slot != kNoSlot) atomicAnd(&bits[slot / 32], ~bit);
  __syncwarp();
  if (repeats == 0) return;

  const u32 own = u32{1} << WarpTeam::member();
  u32 peers = own;
  while (repeats != 0) {
    const bool is_peer = __shfl_sync(kWholeWarp, slot, highest_one(repeats)) == slot;
    const u32 found = WarpTeam::ballot(is_peer);
    if (is_peer) peers = found;
    repeats &= ~found;
  }
  // A tree of fixed shape adds them up.
  const int rank = count_ones(peers & (own - 1));
  u32 later = peers & ~(own - 1) & ~own;
  for (int level = 1; WarpTeam::ballot(later != 0) != 0; level *= 2) {
    BM_FOR_LANES(term, kTerms) {
      const double next = __shfl_sync(kWholeWarp, terms.of[term], lowest_one(later | u32{1} << 31));
      if (later != 0) terms.of[term] += next;
    }
    later &= WarpTeam::ballot((rank & level) == 0);
  }
  if (rank > 0) slot = kNoSlot;
}

/// A block sums a tile into its table. The warps add in turn, so that no floating-point atomics are
/// needed and the sums repeat exactly.
template <class F>
__global__ void __launch_bounds__(kBlock, 3)
    bucket_kernel(Tiles tiles, F f, BucketTables tables, BlockTable table) {
  extern __shared__ double2
      halves[];  // [half][slot][copy], so that a warp's accesses use every bank.
  const Tile tile = tiles[blockIdx.x / table.parts];
  const u32 first_slot = blockIdx.x % table.parts * table.slots;
  const u32 slots = min<u32>(static_cast<u32>(tables.slots()) - first_slot, table.slots);
  const u32 size = slots * table.copies;
  const int warp = threadIdx.x / kWarp;
  u32* bits = reinterpret_cast<u32*>(halves + 2 * size) + warp * BlockTable::kWordsOfWarp;
  for (u32 place = threadIdx.x; place < 2 * size; place += kBlock) halves[place] = {};
  for (int word = WarpTeam::member(); word < BlockTable::kWordsOfWarp; word += kWarp)
    bits[word] = 0;
  __syncwarp();

  i64 unit = 0;
  for (i64 first = tile.entries.begin; first < tile.entries.end;) {
    Share shares[kUnroll];
    find_shares(f, tile, {tile, first + threadIdx.x, kBlock}, shares);
    const int left =
        static_cast<int>(min<i64>(tile.entries.end - first, kBlock * kUnroll)) - threadIdx.x;
    u32 slot[kUnroll];
    bool has_more_units = false;
    if (tables.buckets.size == 1) {  // All units of a row then go to one slot at once.
      BM_FOR_LANES(item, kUnroll) {
        if (shares[item].units.size != 1)
          shares[item].each = shares[item].each.times(static_cast<double>(shares[item].units.size));
        slot[item] = static_cast<u32>(shares[item].cell);
      }
    } else {
      BM_FOR_LANES(item, kUnroll) {
        slot[item] = unit < shares[item].units.size ? tables.slot_of(shares[item], unit) : kNoSlot;
        has_more_units |= unit + 1 < shares[item].units.size;
      }
    }
    BM_FOR_LANES(item, kUnroll) {
      const u32 own = slot[item] - first_slot;
      slot[item] = item * kBlock < left && own < slots
                       ? own * table.copies + (threadIdx.x & (table.copies - 1))
                       : kNoSlot;
    }
    if (table.copies < kWarp) {
      BM_FOR_LANES(item, kUnroll) gather_peers(bits, slot[item], shares[item].each);
    }
    const bool stays = __syncthreads_or(has_more_units) != 0;

    for (int turn = 0; turn < kBlock / kWarp; ++turn) {
      if (turn > 0) __syncthreads();
      if (turn != warp) continue;
      BM_FOR_LANES(item, kUnroll) {
        if (slot[item] != kNoSlot) {
          const auto& terms = shares[item].each.of;
          const double2 low = halves[slot[item]];
          const double2 high = halves[size + slot[item]];
          halves[slot[item]] = {low.x + terms[0], low.y + terms[1]};
          halves[size + slot[item]] = {high.x + terms[2], high.y + terms[3]};
        }
        __syncwarp();
      }
    }
    unit = stays ? unit + 1 : 0;
    first += stays ? 0 : kBlock * kUnroll;
  }
  __syncthreads();

  auto* target = reinterpret_cast<double2*>(tables.of_tile(tile.index) + first_slot);
  for (u32 place = threadIdx.x; place < 2 * slots; place += kBlock) {
    const double2* copies = halves + place % 2 * size + place / 2 * table.copies;
    double2 sum = copies[0];
    for (int copy = 1; copy < table.copies; ++copy)
      sum = {sum.x + copies[copy].x, sum.y + copies[copy].y};
    target[place] = sum;
  }
}

constexpr int kCellsInBlock = 2;
constexpr int kLanesInThread = 4;
constexpr int kLanesInBlock = kLanesInThread * kWarp;
constexpr int kMostProductWarps = 16;

struct AddShares {
  const Sums* of_share;
  int shares;
  i64 size;
  Sums* totals;

  __device__ void operator()(i64 index) const {
    Sums total;
#pragma unroll 8
    for (int share = 0; share < shares; ++share) total = total + of_share[share * size + index];
    totals[index] = total;
  }
};

/// A block resamples two cells in 128 lanes. Each of its warps takes a share of the buckets, and
/// each sum that it loads serves four lanes of every thread. The buckets may be dealt to several
/// blocks, whose products lie at [share][cell][lane].
template <class Product>
__global__ void __launch_bounds__(kMostProductWarps* kWarp)
    product_kernel(Product product, int shares) {
  constexpr int kSums = kCellsInBlock * kTerms;
  __shared__ double passed[kLanesInThread][kSums][kWarp];
  const int warps = blockDim.x / kWarp;
  const i64 blocks_per_cell = divide_up(product.lanes, kLanesInBlock);
  const int share = blockIdx.x % shares;
  const i64 block = blockIdx.x / shares;
  const i64 first_cell = block / blocks_per_cell * kCellsInBlock;
  const int member = WarpTeam::member();
  const i64 first_lane = block % blocks_per_cell * kLanesInBlock + member * kLanesInThread;
  const int warp = threadIdx.x / kWarp;
  const u8* counts = product.counts + count_place(product.buckets, 0, first_lane);
  const double2* of_cell[kCellsInBlock];
  BM_FOR_LANES(cell, kCellsInBlock) {
    of_cell[cell] = reinterpret_cast<const double2*>(
        product.sums + min(first_cell + cell, product.cells - 1) * product.buckets);
  }
  double sums[kLanesInThread][kSums] = {};
#pragma unroll 4
  for (int bucket = share * warps + warp; bucket < static_cast<int>(product.buckets);
       bucket += shares * warps) {
    const u32 packed = *reinterpret_cast<const u32*>(counts + bucket * kPanelLanes);
    double2 terms[kSums / 2];
    BM_FOR_LANES(pair, kSums / 2) terms[pair] = of_cell[pair / 2][2 * bucket + pair % 2];
    BM_FOR_LANES(lane, kLanesInThread) {
      const double count = packed >> 8 * lane & 0xffU;
      BM_FOR_LANES(pair, kSums / 2) {
        sums[lane][2 * pair] += count * terms[pair].x;
        sums[lane][2 * pair + 1] += count * terms[pair].y;
      }
    }
  }
  // Each warp hands its sums on to the next, and the last stores them.
  for (int turn = 0; turn < warps; ++turn) {
    if (turn > 0) __syncthreads();
    if (turn != warp) continue;
    BM_FOR_LANES(lane, kLanesInThread) {
      BM_FOR_LANES(sum, kSums)
      passed[lane][sum][member] = sums[lane][sum] += turn > 0 ? passed[lane][sum][member] : 0;
    }
  }
  BM_FOR_LANES(cell, kCellsInBlock) {
    if (warp + 1 < warps || first_cell + cell >= product.cells) return;
    auto* target = reinterpret_cast<double2*>(
        product.products + (share * product.cells + first_cell + cell) * product.lanes +
        first_lane);
    BM_FOR_LANES(lane, kLanesInThread) {
      if (first_lane + lane >= product.lanes) break;
      target[2 * lane] = {sums[lane][cell * kTerms], sums[lane][cell * kTerms + 1]};
      target[2 * lane + 1] = {sums[lane][cell * kTerms + 2], sums[lane][cell * kTerms + 3]};
    }
  }
}

}  // namespace bulkmetrics::kernels
