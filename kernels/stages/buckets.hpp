// Summing entries by the bucket of their resampling unit, and resampling the buckets.
#pragma once

#include "kernels/stages/resample.hpp"

namespace bulkmetrics::kernels {

/// How the keys that `units` give lead to the buckets.
inline Buckets from_keys(Buckets buckets, const Units& units) {
  return {buckets.size, buckets.are_hashed && units.bucket == nullptr};
}

/// The size of tiles that fill a table each, so that all tables fit the budget.
template <class Exec>
i64 table_tile_size(Exec& exec, i64 entries, i64 slots) {
  return max(divide_up(entries, max<i64>(exec.tally_budget() / slots, 1)),
             exec.entries_per_table(slots));
}

/// Adds up the tables of each segment's tiles in order, so that the sums repeat exactly.
template <class Exec>
Array<Sums> merge_tables(Exec& exec, Tiles tiles, BucketTables tables) {
  Array<Sums> merged(exec.memory(), tiles.segments * tables.slots());
  Sums* target = merged.data();
  exec.for_each_pair(
      tiles.segments, tables.slots(),
      [=] BM_LAMBDA(i64 segment, i64 slot) {
        const Range own = tiles.of_segment(segment);
        Sums total;
        for (i64 tile = own.begin; tile < own.end; ++tile)
          total = total + tables.of_tile(tile)[slot];
        target[segment * tables.slots() + slot] = total;
      },
      4 * (1 + tiles.count / tiles.segments));
  return merged;
}

/// Sums `f.share(tile, entry)` at [segment][cell][bucket].
template <class Exec, class F>
Array<Sums> sum_by_bucket(Exec& exec, const Tiles& tiles, i64 cells, Buckets buckets, const F& f) {
  const Array<Sums> of_tile(exec.memory(), tiles.count * cells * buckets.size);
  const BucketTables tables{of_tile.data(), cells, buckets};
  exec.bucket_tiles(tiles, f, tables);
  return merge_tables(exec, tiles, tables);
}

struct DrawBuckets {
  Buckets buckets;
  DrawKind kind;
  u8* counts;

  template <class Draws>
  BM_INLINE void operator()(const Tile& tile, i64 first_lane, const Draws& draws) const {
    for (i64 bucket = tile.entries.begin; bucket < tile.entries.end; ++bucket) {
      alignas(Draws::kLanes >= 16 ? 64 : 4) i32 drawn[Draws::kLanes];
      const i64 base = draws({buckets.key_in(kind, static_cast<u32>(bucket)), 1}, drawn);
      BM_FOR_LANES(lane, Draws::kLanes) {
        counts[count_place(buckets.size, bucket, first_lane + lane)] =
            static_cast<u8>(base + drawn[lane]);
      }
    }
  }
};

/// From sums at [cell][bucket] to sums at [cell][lane]. The counts are drawn once for all cells.
template <class Exec>
Array<Sums> resample_buckets(Exec& exec, const Array<Sums>& by_bucket, Buckets buckets, Draw draw) {
  constexpr i64 kBucketsPerTile = 8;
  const i64 lanes = draw.lanes;
  draw.lanes = divide_up(lanes, kLaneBlock) * kLaneBlock;
  draw.single_units = true;
  const Offsets offsets(exec.memory(), {0, buckets.size});
  const Tiling tiling = cut_tiles(exec, offsets, offsets.all(), 1, kBucketsPerTile);
  const Array<u8> counts(exec.memory(), buckets.size * draw.lanes);
  exec.for_each_resampled_tile(tiling.tiles, draw, DrawBuckets{buckets, draw.kind, counts.data()});
  const i64 cells = by_bucket.size() / buckets.size;
  Array<Sums> products(exec.memory(), cells * lanes);
  exec.multiply({by_bucket.data(), cells, buckets.size, counts.data(), lanes, products.data()});
  return products;
}

template <class Exec>
Array<Sums> resample_buckets(Exec& exec, const Array<Sums>& by_bucket,
                             const Resampling& resampling) {
  Draw draw{.kind = resampling.kind, .seed = resampling.seed, .lanes = resampling.resamples};
  exec.attach_tables(draw);
  return resample_buckets(exec, by_bucket, resampling.buckets, draw);
}

}  // namespace bulkmetrics::kernels
