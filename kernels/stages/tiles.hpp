// Cutting segments into tiles of equal work, and merging the tiles' tallies in a fixed order.
#pragma once

#include <algorithm>
#include <cmath>

#include "kernels/stages/executor.hpp"

namespace bulkmetrics::kernels {

struct Tile {
  i64 index;
  i64 segment;  // Counted from the first one that was tiled.
  i64 column;
  Range entries;
  i64 first_entry;  // Of the segment.
  Range siblings;   // The segment's tiles.
};

/// The tiles of consecutive segments, for kernels. With several columns, each run of entries is
/// that many segments.
struct Tiles {
  const i64* offsets;
  const i64* first_tile;  // Of each segment, and the total.
  const i64* segment_of;  // Each tile.
  i64 count;
  i64 segments;
  i64 columns;
  i64 size;

  BM_INLINE Range of_segment(i64 segment) const {
    return {first_tile[segment], first_tile[segment + 1]};
  }

  BM_INLINE Tile operator[](i64 index) const {
    const i64 segment = segment_of[index];
    const i64 run = columns == 1 ? segment : segment / columns;
    const Range siblings = of_segment(segment);
    const i64 begin = offsets[run] + (index - siblings.begin) * size;
    return {index,
            segment,
            segment - run * columns,
            {begin, min(begin + size, offsets[run + 1])},
            offsets[run],
            siblings};
  }
};

/// The tiles x lanes that fit a quarter of this much memory. As a power of two, it is the same for
/// nearby amounts, and so are the last bits of floating-point sums.
inline i64 tallies_within(i64 bytes) {
  constexpr i64 kBytesPerTally = 64;
  return static_cast<i64>(
      std::bit_floor(static_cast<u64>(max<i64>(bytes / 4 / kBytesPerTally, 256))));
}

/// Resamples are handed out in multiples of this.
constexpr i64 kLaneBlock = 128;

/// The resamples whose cost, at `cost_of_one` each, fits the budget; at least one block of them.
inline i64 lanes_within(i64 budget, i64 cost_of_one) {
  return max<i64>(budget / max<i64>(cost_of_one, 1) / kLaneBlock, 1) * kLaneBlock;
}

/// The size from which the tiles' tallies for one run of resamples fit the budget.
inline i64 least_tile_size(i64 entries, i64 lanes, i64 budget) {
  return divide_up(entries * min(lanes, kLaneBlock), budget);
}

/// Owns what `Tiles` points to, apart from the offsets.
struct Tiling {
  Array<i64> first_tile;
  Array<i64> segment_of;
  Tiles tiles;
};

/// Tiles some of the runs of entries that `offsets` bounds. An empty run has no tile, and neither
/// has one that is `skipped`, in the sense of `Resampling`.
template <class Exec>
Tiling cut_tiles(Exec& exec, const Offsets& offsets, Range runs, i64 columns, i64 size,
                 const Flags& skipped = {}) {
  const i64* starts = offsets.starts.data() + runs.begin;
  const i64 segments = runs.size() * columns;
  const bool skips_any = std::ranges::count(skipped, 1) > 0;
  if (offsets.segments() == 1 && !skips_any) {
    // The host knows the length of a lone run, and need not wait for the back end.
    const i64 each = divide_up(offsets.entries.size(), size);
    Array<i64> both = tabulate<i64>(exec, segments + 1 + segments * each, [=] BM_LAMBDA(i64 place) {
      return place <= segments ? place * each : (place - segments - 1) / each;
    });
    const Tiles tiles{starts,  both.data(), both.data() + segments + 1, segments * each, segments,
                      columns, size};
    return {std::move(both), {}, tiles};
  }
  const Array<u8> uploaded = skips_any ? upload_any(exec, skipped) : Array<u8>();
  const u8* skips = uploaded.data();
  const i64 segments_per_flag = segments / max<i64>(uploaded.size(), 1);
  Tiling tiling;
  tiling.first_tile = prefixes(exec, segments, [=] BM_LAMBDA(i64 segment) {
    if (skips != nullptr && skips[segment / segments_per_flag] != 0) return i64{0};
    return divide_up(starts[segment / columns + 1] - starts[segment / columns], size);
  });
  const i64 count = tiling.first_tile.fetch(segments);
  const i64* first_tile = tiling.first_tile.data();
  tiling.segment_of = tabulate<i64>(exec, count, [=] BM_LAMBDA(i64 tile) {
    return partition_index_near(even_share(segments, tile, count), 0, segments,
                                [&](i64 segment) { return first_tile[segment + 1] <= tile; });
  });
  tiling.tiles = {starts, first_tile, tiling.segment_of.data(), count, segments, columns, size};
  return tiling;
}

/// The same, in tiles of the size that suits the executor for this many resamples.
template <class Exec>
Tiling tiles_for(Exec& exec, const Offsets& offsets, Range runs, i64 lanes,
                 const Flags& skipped = {}) {
  return cut_tiles(exec, offsets, runs, 1, exec.tile_size(offsets.entries.end, lanes), skipped);
}

/// Turns `tallies[tile][lane]` into running totals within each segment.
///
/// A tree of three levels, so five launches whatever the size. Its shape depends on the tiles
/// alone, which makes floating-point totals repeat exactly; a look-back scan's would not.
template <class Exec, class Tally, class Merge = Plus>
void scan_tiles(Exec& exec, Tiles tiles, i64 lanes, Tally* tallies, Merge merge = {}) {
  const i64 radix = static_cast<i64>(std::cbrt(static_cast<double>(tiles.count))) + 2;
  // Upwards: each node of `stride` tiles takes in the nodes before it under the same parent.
  for (const i64 stride : {i64{1}, radix, radix * radix}) {
    const i64 span = stride * radix;
    exec.for_each(
        divide_up(tiles.count, span) * lanes,
        [=] BM_LAMBDA(i64 task) {
          const i64 begin = task / lanes * span;
          Tally* lane = tallies + task % lanes;
          const i64 end = min(begin + span, tiles.count);
          for (i64 tile = begin + 2 * stride - 1; tile < end; tile += stride) {
            if (tiles.segment_of[tile - stride] != tiles.segment_of[tile]) continue;
            lane[tile * lanes] = merge(lane[(tile - stride) * lanes], lane[tile * lanes]);
          }
        },
        radix);
  }
  // Downwards: each node but its parent's last takes in all that precedes the parent.
  for (const i64 stride : {radix, i64{1}}) {
    exec.for_each(tiles.count / stride * lanes, [=] BM_LAMBDA(i64 task) {
      const i64 node = task / lanes;
      Tally* lane = tallies + task % lanes;
      const i64 tile = (node + 1) * stride - 1;
      const i64 before = node / radix * radix * stride - 1;
      if (before < 0 || node % radix == radix - 1) return;
      if (tiles.segment_of[before] != tiles.segment_of[tile]) return;
      lane[tile * lanes] = merge(lane[before * lanes], lane[tile * lanes]);
    });
  }
}

/// A segment's total in one lane, after `scan_tiles`.
template <class Tally>
BM_INLINE Tally total_of(const Tally* tallies, Range tiles, i64 lanes, i64 lane) {
  return tiles.size() == 0 ? Tally{} : tallies[(tiles.end - 1) * lanes + lane];
}

/// The total of each segment's tiles, whose own tallies it turns into running totals.
template <class Exec, class Tally>
Array<Tally> segment_totals(Exec& exec, Tiles tiles, const Array<Tally>& of_tile) {
  Tally* tallies = of_tile.data();
  scan_tiles(exec, tiles, 1, tallies);
  return tabulate<Tally>(exec, tiles.segments, [=] BM_LAMBDA(i64 segment) {
    return total_of(tallies, tiles.of_segment(segment), 1, 0);
  });
}

/// Adds up `f(tile, entry)` in each segment.
template <class Tally, class Exec, class F>
Array<Tally> sum_segments(Exec& exec, const Offsets& offsets, const F& f) {
  constexpr i64 kTileSize = 4096;
  const Tiling tiling = cut_tiles(exec, offsets, offsets.all(), 1, kTileSize);
  const Array<Tally> of_tile(exec.memory(), tiling.tiles.count);
  exec.sum_tiles(tiling.tiles, f, of_tile.data());
  return segment_totals(exec, tiling.tiles, of_tile);
}

}  // namespace bulkmetrics::kernels
