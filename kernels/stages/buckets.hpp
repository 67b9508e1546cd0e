// Summing entries by the bucket of their resampling unit, and resampling the buckets.
#pragma once

#include "kernels/stages/resample.hpp"

namespace bulkmetrics::kernels {

/// Sums `f.share(tile, entry)` at [segment][bucket]. Each tile fills a table of its own, and the
/// tables are added in order, so the sums repeat exactly.
template <class Exec, class F>
Array<Sums> sum_by_bucket(Exec& exec, const Offsets& offsets, Range runs, i64 columns, i64 buckets,
                          const Flags& skipped, const F& f) {
  // A tile has at least as many entries as its table has buckets, and the tables fit the budget.
  const i64 tables = max<i64>(exec.tally_budget() / kHashedBuckets, 1);
  const i64 size = max(divide_up(offsets.entries.end * columns, tables), buckets);
  const Tiling tiling = cut_tiles(exec, offsets, runs, columns, size, skipped);
  const Tiles tiles = tiling.tiles;
  const Array<Sums> of_tile(exec.memory(), tiles.count * buckets);
  exec.bucket_tiles(tiles, f, buckets, of_tile.data());
  const Sums* table = of_tile.data();
  return tabulate<Sums>(
      exec, tiles.segments * buckets,
      [=] BM_LAMBDA(i64 slot) {
        const Range own = tiles.of_segment(slot / buckets);
        Sums total;
        for (i64 tile = own.begin; tile < own.end; ++tile)
          total = total + table[tile * buckets + slot % buckets];
        return total;
      },
      1 + tiles.count / tiles.segments);
}

/// A tile's column is a run of `kCells` cells, which share the counts that are drawn for a bucket.
template <int kCells>
struct ResampleBuckets {
  const Sums* by_bucket;  // [cell][bucket]
  i64 cells;
  i64 buckets;
  bool by_jackknife_group;
  Sums* tallies;  // [tile][cell of the run][lane]
  i64 lanes;

  template <class Draws>
  BM_INLINE void operator()(const Tile& tile, i64 first_lane, const Draws& draws) const {
    constexpr int kLanes = Draws::kLanes;
    const Sums* first = by_bucket + tile.column * kCells * buckets;
    const i64 used = min<i64>(kCells, cells - tile.column * kCells);
    alignas(kLanes >= 16 ? 64 : 8) double sums[kCells][kTerms][kLanes] = {};
    for (i64 bucket = tile.entries.begin; bucket < tile.entries.end; ++bucket) {
      bool is_empty = true;
      for (i64 cell = 0; cell < used; ++cell) is_empty &= first[cell * buckets + bucket].is_zero();
      if (is_empty) continue;
      alignas(kLanes >= 16 ? 64 : 8) double counts[kLanes];
      draw_amounts(Units{}, by_jackknife_group ? bucket % kJackknifeGroups : bucket, 0, draws,
                   counts);
      BM_FOR_LANES(cell, kCells) {
        if (cell < used) add_terms<kLanes>(first[cell * buckets + bucket], counts, sums[cell]);
      }
    }
    BM_FOR_LANES(cell, kCells) {
      store_lanes<kLanes>(sums[cell], lanes - first_lane,
                          tallies + (tile.index * kCells + cell) * lanes + first_lane);
    }
  }
};

template <class Exec>
void resample_buckets_run(Exec& exec, Tiles tiles, Draw draw,
                          ResampleBuckets<Exec::kCellsPerDraw> job, i64 all_lanes, Sums* target) {
  constexpr i64 kCells = Exec::kCellsPerDraw;
  const Array<Sums> tile_sums(exec.memory(), tiles.count * kCells * draw.lanes);
  Sums* tallies = job.tallies = tile_sums.data();
  job.lanes = draw.lanes;
  exec.for_each_resampled_tile(tiles, draw, job);
  scan_tiles(exec, tiles, kCells * draw.lanes, tallies);
  exec.for_each(job.cells * draw.lanes, [=] BM_LAMBDA(i64 task) {
    const i64 cell = task / draw.lanes;
    const i64 lane = task % draw.lanes;
    target[cell * all_lanes + draw.first + lane] =
        total_of(tallies, tiles.of_segment(cell / kCells), kCells * draw.lanes,
                 cell % kCells * draw.lanes + lane);
  });
}

template <class Exec>
Array<Sums> resample_buckets(Exec& exec, const Array<Sums>& by_bucket, i64 buckets,
                             const Resampling& resampling) {
  const i64 cells = by_bucket.size() / buckets;
  const i64 columns = divide_up(cells, Exec::kCellsPerDraw);
  const Offsets offsets(exec.memory(), {0, buckets});
  const Tiling tiling = cut_tiles(exec, offsets, offsets.all(), columns,
                                  exec.tile_size(buckets * cells, resampling.resamples));
  // A hashed bucket's units are all in one jackknife group, which its lowest bits name.
  const bool by_group = resampling.kind == DrawKind::Jackknife && buckets == kHashedBuckets;
  Array<Sums> results(exec.memory(), cells * resampling.resamples);
  for_each_draw(exec, resampling, {}, tiling.tiles, [&](const Draw& draw) {
    resample_buckets_run(exec, tiling.tiles, draw, {by_bucket.data(), cells, buckets, by_group},
                         resampling.resamples, results.data());
  });
  return results;
}

}  // namespace bulkmetrics::kernels
