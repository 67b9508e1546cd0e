// Empirical distributions of the segments of a ranking: their quantiles, and distances between
// them.
#pragma once

#include <cmath>
#include <vector>

#include "kernels/stages/score_reader.hpp"
#include "kernels/stages/tiles.hpp"

namespace bulkmetrics::kernels {

/// The numbers of one segment, falling, for kernels.
struct Sorted {
  const double* values;
  const double* through;
  Stretch stretch;

  BM_INLINE i64 size() const { return stretch.present.size(); }
  BM_INLINE double operator[](i64 index) const { return values[stretch.present.begin + index]; }

  /// The weight of the first `count` numbers.
  BM_INLINE double weight_of(i64 count) const {
    if (through == nullptr || count == 0) return static_cast<double>(count);
    return through[stretch.present.begin + count - 1] - stretch.skipped;
  }
};

struct DistributionReader {
  const double* values;
  const double* through;
  const Stretch* stretches;

  explicit DistributionReader(const Distribution& of)
      : values(of.values.data()), through(of.through.data()), stretches(of.stretches.data()) {}

  BM_INLINE Sorted operator[](i64 segment) const { return {values, through, stretches[segment]}; }
};

struct EntryWeight {
  Units units;

  BM_INLINE double operator()(const Tile& /*tile*/, i64 entry) const {
    double amount = 0;
    draw_amounts(units, entry, 0, ObservedDraws{}, &amount);
    return amount;
  }
};

/// Each entry's weight and that of all before it in its segment, summed in a fixed order.
template <class Exec>
Array<double> running_weights(Exec& exec, const Entries& entries) {
  const i64 size = entries.offsets.entries.end;
  const Tiling tiling = tiles_for(exec, entries.offsets, entries.offsets.all(), 1);
  const Tiles tiles = tiling.tiles;
  const EntryWeight weight_of{entries.units()};
  const Array<double> tile_weights(exec.memory(), tiles.count);
  double* totals = tile_weights.data();
  exec.sum_tiles(tiles, weight_of, totals);
  scan_tiles(exec, tiles, 1, totals);
  Array<double> running(exec.memory(), size);
  double* through = running.data();
  exec.for_each(
      tiles.count,
      [=] BM_LAMBDA(i64 index) {
        const Tile tile = tiles[index];
        double sum = total_of(totals, {tile.siblings.begin, index}, 1, 0);
        for (i64 entry = tile.entries.begin; entry < tile.entries.end; ++entry) {
          through[entry] = sum += weight_of(tile, entry);
        }
      },
      tiles.size);
  return running;
}

template <class Exec>
Distribution distribution(Exec& exec, const Ranking& ranking) {
  const Entries& entries = ranking.sorted;
  Distribution result;
  result.values = tabulate<double>(exec, entries.offsets.entries.end, score_reader(ranking));
  if (entries.size.data() != nullptr || entries.weight.data() != nullptr) {
    result.through = running_weights(exec, entries);
  }
  const i64* offset = entries.offsets.starts.data();
  const double* values = result.values.data();
  const double* through = result.through.data();
  result.stretches =
      tabulate<Stretch>(exec, entries.offsets.segments(), [=] BM_LAMBDA(i64 segment) {
        const Range all{offset[segment], offset[segment + 1]};
        // A NaN sorts beyond the infinity of its sign.
        const auto is_nan = [&](i64 entry, bool negative) {
          return std::isnan(values[entry]) && std::signbit(values[entry]) == negative;
        };
        const Range present{
            partition_index(all.begin, all.end, [&](i64 entry) { return is_nan(entry, false); }),
            partition_index(all.begin, all.end, [&](i64 entry) { return !is_nan(entry, true); })};
        const Sorted whole{values, through, {all}};
        const double skipped = whole.weight_of(present.begin - all.begin);
        const double reached = whole.weight_of(present.end - all.begin);
        return Stretch{present, skipped, reached - skipped,
                       skipped + (whole.weight_of(all.size()) - reached)};
      });
  result.segments = result.stretches.to_host();
  return result;
}

template <class Exec>
std::vector<double> quantiles(Exec& exec, const Distribution& of, i64 bins) {
  const DistributionReader segments(of);
  return tabulate<double>(
             exec, of.stretches.size() * (bins - 1),
             [=] BM_LAMBDA(i64 task) {
               const Sorted sorted = segments[task / (bins - 1)];
               const double above =
                   static_cast<double>(bins - 1 - task % (bins - 1)) / static_cast<double>(bins);
               const i64 reached = partition_index(1, sorted.size(), [&](i64 count) {
                 return stays_within(sorted.weight_of(count), above, sorted.stretch.weight);
               });
               return sorted.size() > 0 ? sorted[reached - 1] : kNaN;
             })
      .to_host();
}

template <class Exec>
std::vector<double> weights_above(Exec& exec, const Distribution& of,
                                  const std::vector<Probe>& probes) {
  const DistributionReader segments(of);
  const Array<Probe> uploaded(exec.memory(), probes);
  const Probe* probe = uploaded.data();
  return tabulate<double>(
             exec, uploaded.size(),
             [=] BM_LAMBDA(i64 task) {
               const Sorted sorted = segments[probe[task].segment];
               return sorted.weight_of(partition_index(
                   0, sorted.size(), [&](i64 index) { return sorted[index] > probe[task].value; }));
             })
      .to_host();
}

/// How many of the first steps of the merge of two lists take from `a`. It lies within `bounds`.
BM_INLINE i64 taken_from(const Sorted& a, const Sorted& b, i64 steps, Range bounds) {
  return partition_index(max(steps - b.size(), bounds.begin), min(bounds.end, a.size()),
                         [&](i64 taken) { return a[taken] >= b[steps - taken - 1]; });
}

/// The distances over some steps of the merge, before which `from_a` numbers of `a` were taken.
BM_INLINE Distances merge_steps(const Sorted& a, const Sorted& b, double share_of_a, Range steps,
                                i64 from_a) {
  i64 from_b = steps.begin - from_a;
  const double per_a = 1 / a.stretch.weight;
  const double per_b = 1 / b.stretch.weight;
  double next_a = from_a < a.size() ? a[from_a] : -kInfinity;
  double next_b = from_b < b.size() ? b[from_b] : -kInfinity;
  Distances sums;
  for (i64 step = steps.begin; step < steps.end; ++step) {
    const double value = max(next_a, next_b);
    const i64 takes_a = static_cast<i64>(next_a >= next_b) & static_cast<i64>(from_a < a.size());
    from_a += takes_a;
    from_b += 1 - takes_a;
    next_a = from_a < a.size() ? a[from_a] : -kInfinity;
    next_b = from_b < b.size() ? b[from_b] : -kInfinity;
    const double next = max(next_a, next_b);
    const double width = next < value ? value - next : 0;
    const double above_a = a.weight_of(from_a) * per_a;
    const double above_b = b.weight_of(from_b) * per_b;
    const double gap = std::abs(above_a - above_b);
    const double pooled = above_b + share_of_a * (above_a - above_b);
    sums = sums + Distances{width > 0 ? gap : 0, gap * width,
                            std::sqrt(std::abs(pooled * (1 - pooled))) * width};
  }
  return sums;
}

/// Each tile finds its own start on the merge path, so one huge pair and many small ones both fill
/// the device. The members of a team take short stretches side by side, which share cache lines.
struct MergeTile {
  Tiles tiles;
  const SegmentPair* pairs;
  DistributionReader first;
  DistributionReader second;
  Distances* of_tile;

  template <class Team>
  BM_INLINE void operator()(i64 index, Team team) const {
    const Tile tile = tiles[index];
    const SegmentPair pair = pairs[tile.segment];
    const Sorted a = first[pair.first];
    const Sorted b = second[pair.second];
    const i64 start = tile.entries.begin - tile.first_entry;
    const i64 taken = taken_from(a, b, start, {0, start});
    const Range own{tile.entries.size() * team.member() / Team::kSize,
                    tile.entries.size() * (team.member() + 1) / Team::kSize};
    const Distances sums =
        merge_steps(a, b, pair.share_of_first, {start + own.begin, start + own.end},
                    taken_from(a, b, start + own.begin, {taken, taken + own.begin}));
    const Distances all{Team::combine(sums.largest, Maximum{}), Team::combine(sums.area, Plus{}),
                        Team::combine(sums.spread, Plus{})};
    if (team.member() == 0) of_tile[index] = all;
  }
};

template <class Exec>
std::vector<Distances> distances(Exec& exec, const Distribution& first, const Distribution& second,
                                 const std::vector<SegmentPair>& pairs) {
  std::vector<i64> offsets = {0};
  for (const SegmentPair& pair : pairs) {
    const i64 numbers =
        first.segments[pair.first].present.size() + second.segments[pair.second].present.size();
    offsets.push_back(offsets.back() + numbers - 1);
  }
  const i64 size = max(exec.tile_size(offsets.back(), 1), offsets.back() / exec.tally_budget());
  const Offsets steps(exec.memory(), offsets);
  const Tiling tiling = cut_tiles(exec, steps, steps.all(), 1, size);
  const Tiles tiles = tiling.tiles;
  const Array<SegmentPair> uploaded(exec.memory(), pairs);
  const Array<Distances> of_tile(exec.memory(), tiles.count);
  exec.for_each_team(tiles.count,
                     MergeTile{tiles, uploaded.data(), DistributionReader(first),
                               DistributionReader(second), of_tile.data()},
                     size);
  return segment_totals(exec, tiles, of_tile).to_host();
}

}  // namespace bulkmetrics::kernels
