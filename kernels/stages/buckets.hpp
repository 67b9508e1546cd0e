// Summing entries by the bucket of their resampling unit, and resampling the buckets.
#pragma once

#include <algorithm>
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
             exec.entries_per_table(entries, slots));
}

/// Adds up the tables of each segment's tiles in order, so that the sums repeat exactly.
template <class Exec>
Array<Sums> merge_tables(Exec& exec, Tiles tiles, BucketTables tables) {
  // In a long segment, the first of each run of tiles takes in the others, and the runs follow.
  constexpr i64 kRun = 32;
  const i64 stride = tiles.count > 2 * kRun * tiles.segments ? kRun : 1;
  const i64 runs = stride > 1 ? divide_up(tiles.count, kRun) + tiles.segments : 0;
  exec.for_each_pair(
      runs, tables.slots(),
      [=] BM_LAMBDA(i64 run, i64 slot) {
        const auto first_run = [&](i64 segment) {
          return tiles.first_tile[segment] / kRun + segment;
        };
        const i64 segment =
            partition_index(1, tiles.segments, [&](i64 other) { return first_run(other) <= run; }) -
            1;
        const Range own = tiles.of_segment(segment);
        const i64 first = own.begin + (run - first_run(segment)) * kRun;
        if (first < own.end)
          tables.of_tile(first)[slot] = tables.total({first, min(first + kRun, own.end)}, 1, slot);
      },
      4 * kRun);
  Array<Sums> merged(exec.memory(), tiles.segments * tables.slots());
  Sums* target = merged.data();
  exec.for_each_pair(
      tiles.segments, tables.slots(),
      [=] BM_LAMBDA(i64 segment, i64 slot) {
        target[segment * tables.slots() + slot] =
            tables.total(tiles.of_segment(segment), stride, slot);
      },
      4 * (1 + tiles.count / tiles.segments / stride));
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

/// See `BucketProduct::counts`.
template <class Exec>
Array<u8> draw_buckets(Exec& exec, Buckets buckets, Draw draw) {
  constexpr i64 kBucketsPerTile = 8;
  draw.lanes = divide_up(draw.lanes, kLaneBlock) * kLaneBlock;
  draw.single_units = true;
  const Offsets offsets(exec.memory(), {0, buckets.size});
  const Tiling tiling = cut_tiles(exec, offsets, offsets.all(), 1, kBucketsPerTile);
  Array<u8> counts(exec.memory(), buckets.size * draw.lanes);
  exec.for_each_resampled_tile(tiling.tiles, draw, DrawBuckets{buckets, draw.kind, counts.data()});
  return counts;
}

/// From sums at [cell][bucket] to sums at [cell][lane].
template <class Exec>
Array<Sums> times_counts(Exec& exec, const Array<Sums>& by_bucket, i64 buckets,
                         const Array<u8>& counts, i64 lanes) {
  const i64 cells = by_bucket.size() / buckets;
  Array<Sums> products(exec.memory(), cells * lanes);
  exec.multiply({by_bucket.data(), cells, buckets, counts.data(), lanes, products.data()});
  return products;
}

/// All slices, models and metrics have the same counts, so those of the bootstrap and of the
/// jackknife are kept.
template <class Exec>
Array<Sums> resample_buckets(Exec& exec, const Array<Sums>& by_bucket,
                             const Resampling& resampling) {
  const Buckets buckets = resampling.buckets;
  const std::tuple wanted(resampling.kind, resampling.seed, resampling.resamples, buckets.size,
                          buckets.are_hashed);
  std::vector<DrawnCounts>& kept = exec.drawn_counts();
  if (std::ranges::count(kept, wanted, &DrawnCounts::of) == 0) {
    if (kept.size() == 2) kept.erase(kept.begin());
    Draw draw{.kind = resampling.kind, .seed = resampling.seed, .lanes = resampling.resamples};
    exec.attach_tables(draw);
    kept.push_back({wanted, draw_buckets(exec, buckets, draw)});
  }
  return times_counts(exec, by_bucket, buckets.size,
                      std::ranges::find(kept, wanted, &DrawnCounts::of)->counts,
                      resampling.resamples);
}

}  // namespace bulkmetrics::kernels
