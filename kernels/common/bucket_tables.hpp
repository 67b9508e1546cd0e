// Tables of sums by bucket: how they are filled, and how they are resampled.
#pragma once

#include "kernels/common/draws.hpp"
#include "kernels/common/terms.hpp"

namespace bulkmetrics::kernels {

/// What each of some units adds to the sums of its bucket, in one cell.
struct Share {
  UnitRun units;
  Sums each;
  i64 cell = 0;
};

/// Sums at [tile][cell][bucket].
struct BucketTables {
  Sums* sums;
  i64 cells;
  Buckets buckets;

  BM_INLINE i64 slots() const { return cells * buckets.size; }
  BM_INLINE Sums* of_tile(i64 tile) const { return sums + tile * slots(); }
  BM_INLINE u32 slot_of(const Share& share, i64 unit) const {
    return static_cast<u32>(share.cell) * static_cast<u32>(buckets.size) +
           buckets.of(share.units.key + unit);
  }
  BM_INLINE Sums total(Range tiles, i64 stride, i64 slot) const {
    Sums sum;
    for (i64 tile = tiles.begin; tile < tiles.end; tile += stride) sum = sum + of_tile(tile)[slot];
    return sum;
  }

  BM_INLINE void add(const Share& share, Sums* table) const {
    for (i64 unit = 0; unit < share.units.size; ++unit) {
      Sums& sum = table[slot_of(share, unit)];
      sum = sum + share.each;
    }
  }
};

/// The counts of the buckets lie at [panel][bucket][lane], with this many lanes in a panel.
constexpr i64 kPanelLanes = 32;

BM_INLINE i64 count_place(i64 buckets, i64 bucket, i64 lane) {
  const auto in_panel = static_cast<i64>(static_cast<u64>(lane) % kPanelLanes);
  return (lane - in_panel) * buckets + bucket * kPanelLanes + in_panel;
}

/// The matrix product of sums at [cell][bucket] and the buckets' counts, which resamples them.
struct BucketProduct {
  const Sums* sums;
  i64 cells;
  i64 buckets;
  const u8* counts;  // They fill whole blocks of 128 lanes, and none is above `kLargestSingle`.
  i64 lanes;

  Sums* products;  // [cell][lane]
};

}  // namespace bulkmetrics::kernels
