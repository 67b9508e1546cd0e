// Resampling the buckets of a ranking, for the metrics that are a maximum over its steps. The sums
// of each tile's buckets tell where every resample stands at the tile's two ends. Only the window
// of tiles that may hold its maximum is then walked, so the result is exact for those counts.
#pragma once

#include <cmath>

#include "kernels/stages/buckets.hpp"
#include "kernels/stages/walk.hpp"

namespace bulkmetrics::kernels {

/// Larger tiles have fewer tables to resample, and smaller ones make a narrower window. This size
/// gives the two about the same cost. A segment that is worth its buckets has 16 entries for each.
template <class Exec>
i64 window_tile_size(const Offsets& offsets, Buckets buckets) {
  const i64 length = max(offsets.entries.size() / offsets.segments(), 16 * buckets.size);
  return static_cast<i64>(
      std::sqrt(static_cast<double>(length * buckets.size) / Exec::kWalkOverProduct));
}

struct BucketedTiles {
  Array<u16> keys;   // What each entry of the tiles is drawn under.
  Array<i64> tails;  // In each tile, the entry after the last end of a tie group.
  Array<Sums> sums;  // [tile][bucket]: each class before the tail, and then in it.
};

struct FindKeysAndTails {
  RankedEntries ranked;
  Tiles tiles;
  Buckets buckets;
  Buckets of_keys;
  DrawKind kind;
  u16* keys;
  i64* tails;

  template <class Team>
  BM_INLINE void operator()(i64 index, Team team) const {
    const Range entries = tiles[index].entries;
    for (i64 entry = entries.begin + team.member(); entry < entries.end; entry += Team::kSize)
      keys[entry] =
          static_cast<u16>(buckets.key_in(kind, of_keys.of(ranked.units.run(entry, 0).key)));
    if (team.member() == 0) tails[index] = after_last_group_end(ranked.marks, entries);
  }
};

struct ClassShares {
  RankedEntries ranked;
  const i64* tails;

  BM_INLINE Share share(const Tile& tile, i64 entry) const {
    const double weight = ranked.units.weight_of(entry);
    const double positive = weight * mark_of(ranked.marks, entry).positive;
    const double negative = weight - positive;
    const double early = entry < tails[tile.index] ? 1 : 0;
    const Sums each{
        {early * positive, early * negative, (1 - early) * positive, (1 - early) * negative}};
    return {ranked.units.run(entry, 0), each};
  }
};

/// Each entry must be one unit.
template <class Exec>
BucketedTiles bucket_ranking(Exec& exec, const RankedEntries& ranked, const Offsets& offsets,
                             const Tiles& tiles, const Resampling& resampling) {
  Memory& memory = exec.memory();
  const Buckets of_keys = from_keys(resampling.buckets, ranked.units);
  BucketedTiles found{
      {memory, offsets.entries.end}, {memory, tiles.count}, {memory, tiles.count * of_keys.size}};
  exec.for_each_team(tiles.count,
                     FindKeysAndTails{ranked, tiles, resampling.buckets, of_keys, resampling.kind,
                                      found.keys.data(), found.tails.data()},
                     tiles.size);
  exec.bucket_tiles(tiles, ClassShares{ranked, found.tails.data()},
                    {found.sums.data(), 1, of_keys});
  return found;
}

/// These tallies hold the totals of the classes, but no area.
template <class Exec>
FirstPass first_pass(Exec& exec, const BucketedTiles& bucketed, Tiles tiles, Buckets buckets,
                     const Draw& draw) {
  const Array<Sums> resampled = times_counts(exec, bucketed.sums, buckets.size,
                                             draw_buckets(exec, buckets, draw), draw.lanes);
  const Sums* sums = resampled.data();
  const i64* tails = bucketed.tails.data();
  const i64 lanes = draw.lanes;
  Array<RocTally<double>> tallies =
      tabulate<RocTally<double>>(exec, resampled.size(), [=] BM_LAMBDA(i64 slot) {
        const Sums own = sums[slot];
        const ClassSums<double> tail{own.of[2], own.of[3]};
        if (tails[slot / lanes] == tiles[slot / lanes].entries.begin) return RocTally<double>{tail};
        return RocTally<double>{{own.of[0], own.of[1]}, {}, tail, true};
      });
  scan_tiles(exec, tiles, lanes, tallies.data());
  return {{}, std::move(tallies), lanes};
}

/// All steps of a tile lie within the box between its two ends. Each metric is highest at a corner.
template <StepKind kKind>
struct TileBox {
  Tiles tiles;
  ScannedTallies tallies;
  StepMetric metric;

  BM_INLINE double at_end(i64 slot) const {
    const Position end = position(slot, 1);
    return at(end.above, end.total);
  }
  BM_INLINE double ceiling(i64 slot) const {
    const ClassSums<double> start = position(slot, 0).above;
    const Position end = position(slot, 1);
    return max(at({end.above.positives, start.negatives}, end.total),
               at({start.positives, end.above.negatives}, end.total));
  }
  BM_INLINE double at(ClassSums<double> above, ClassSums<double> total) const {
    return add_step<kKind>(0, {above, {}, total}, metric);
  }
  BM_INLINE Position position(i64 slot, i64 tiles_further) const {
    Tile tile = tiles[slot / tallies.lanes];
    tile.index += tiles_further;
    return tallies.position(tile, slot % tallies.lanes);
  }
};

/// Flags at [tile][lane] where a step may beat the values at the ends of all tiles. It leaves the
/// best of those so far in `shares`.
template <StepKind kKind, class Exec>
Array<u8> promising_tiles(Exec& exec, Tiles tiles, const ScannedTallies& tallies,
                          const StepMetric& metric, double* shares) {
  constexpr i64 kCost = 16;
  const TileBox<kKind> box{tiles, tallies, metric};
  const i64 lanes = tallies.lanes;
  exec.for_each(
      tiles.count * lanes, [=] BM_LAMBDA(i64 slot) { shares[slot] = box.at_end(slot); }, kCost);
  scan_tiles(exec, tiles, lanes, shares, Maximum{});
  return tabulate<u8>(
      exec, tiles.count * lanes,
      [=] BM_LAMBDA(i64 slot) {
        const double best = total_of(shares, tiles[slot / lanes].siblings, lanes, slot % lanes);
        return static_cast<u8>(box.ceiling(slot) > best);
      },
      kCost);
}

}  // namespace bulkmetrics::kernels
