// Condensing a ranking into influences. A row's slope is the derivative of an area by the row's
// weight. To first order, a resample changes the area by a sum of slopes, which can be taken bucket
// by bucket. For the ROC area the slopes are DeLong's placements.
//
// A slope has a term for each lower step, which a walk from the top has not yet seen. So a walk
// gives relative slopes, which lack the terms of all steps from the top of its tile down.
#pragma once

#include "kernels/common/slopes.hpp"
#include "kernels/stages/buckets.hpp"
#include "kernels/stages/slope_strip.hpp"
#include "kernels/stages/slope_warp.hpp"
#include "kernels/stages/sweep.hpp"

namespace bulkmetrics::kernels {

/// What a tile's walk could not know.
struct TileSlopes {
  ClassSums<double> lower;  // It turns the relative slopes into whole ones.
  Slope first;              // The whole slope of the tile's first entry.
  Slope of_tail;
  i64 tail;
};

struct CompleteSlopes {
  Tiles tiles;
  const PassedTerms* scanned;
  const TileEdges* edges;
  InfluenceCarry below;  // For the last segment.

  BM_INLINE TileSlopes operator()(i64 index) const {
    const Tile tile = tiles[index];
    return {lower(tile, index), at_top_of(tile, index), at_top_of(tile, index + 1),
            edges[index].tail};
  }
  BM_INLINE PassedTerms before(const Tile& tile, i64 index) const {
    return total_of(scanned, {tile.siblings.begin, index}, 1, 0);
  }
  BM_INLINE ClassSums<double> lower(const Tile& tile, i64 index) const {
    const ClassSums<double> terms =
        before(tile, tile.siblings.end).terms - before(tile, index).terms;
    return tile.segment + 1 == tiles.segments ? terms + below.higher : terms;
  }
  /// The slope of the first tie group that ends in or below a sibling of the tile.
  BM_INLINE Slope at_top_of(const Tile& tile, i64 index) const {
    const i64 ended = before(tile, index).tiles_with_ends;
    const i64 end = partition_index(index, tile.siblings.end, [&](i64 other) {
      return scanned[other].tiles_with_ends == ended;
    });
    return end < tile.siblings.end ? edges[end].first.plus(lower(tile, end)) : below.open;
  }
};

struct CompleteTables {
  IntoTable sink;
  const TileSlopes* slopes;

  BM_INLINE void operator()(const Tile& tile, i64 /*lane*/, const ObservedDraws& /*draws*/) const {
    const TileSlopes own = slopes[tile.index];
    const IntoTable into{sink.ranked, sink.tables, sink.tables.of_tile(tile.index)};
    for (i64 slot = 0; slot < into.tables.slots(); ++slot) {
      Sums& sums = into.table[slot];
      sums.of[2] += sums.of[0] * own.lower.positives;
      sums.of[3] += sums.of[1] * own.lower.negatives;
    }
    into.add_tied({own.tail, tile.entries.end}, own.of_tail);
  }
};

/// The whole influences, from the relative ones that warps have stored.
struct StoredInfluences {
  RankedEntries ranked;
  const double* influences;
  const i64*
      first_walked;  // Each segment's first tile in the walk, whose tiles have 2^`shift` entries.
  int shift;
  const TileSlopes* slopes;

  BM_INLINE Share share(const Tile& tile, i64 entry) const {
    const TileSlopes& own =
        slopes[first_walked[tile.segment] + ((entry - tile.first_entry) >> shift)];
    const bool positive = mark_of(ranked.marks, entry).positive != 0;
    const double weight = ranked.units.weight_of(entry);
    const double influence = entry < own.tail
                                 ? influences[entry] + weight * own.lower.of(positive)
                                 : influence_of(weight, own.of_tail.of_class.of(positive),
                                                positive ? own.of_tail.repeat : 0);
    const Sums each{{positive ? weight : 0, positive ? 0 : weight, positive ? influence : 0,
                     positive ? 0 : influence}};
    return {ranked.units.run(entry, 0), each};
  }
};

/// Average precision needs only the positives and the sum of all slopes. The empty terms then cost
/// nothing to resample.
template <class Exec>
void join_classes(Exec& exec, const Array<Sums>& by_bucket) {
  Sums* sums = by_bucket.data();
  exec.for_each(by_bucket.size(), [=] BM_LAMBDA(i64 slot) {
    const auto [positives, negatives, of_positives, of_negatives] = sums[slot].of;
    sums[slot] = {{positives, 0, of_positives + of_negatives, 0}};
  });
}

struct Influences {
  Array<Sums> by_bucket;
  Array<TileSlopes> slopes;
};

template <StepKind kKind, class Exec>
Influences find_influences(Exec& exec, const Ranking& ranking, const SweepRequest& request,
                           const InfluenceCarry& below) {
  const Offsets& offsets = ranking.sorted.offsets;
  const StepMetric& metric = request.metrics[0];
  const Buckets buckets = from_keys(request.resampling.buckets, ranking.sorted.units());
  const i64 size = table_tile_size(exec, offsets.entries.end, buckets.size);
  Influences found;
  const auto add_up = [&](const SweepRun& run) {
    const Array<PassedTerms> passed(exec.memory(), run.tiles.count);
    const Array<TileEdges> edges(exec.memory(), run.tiles.count);
    const auto complete = [&] {
      scan_tiles(exec, run.tiles, 1, passed.data());
      found.slopes = tabulate<TileSlopes>(
          exec, run.tiles.count, CompleteSlopes{run.tiles, passed.data(), edges.data(), below});
      return found.slopes.data();
    };
    if constexpr (Exec::kHasWarps) {
      const Array<double> of_entry(exec.memory(), offsets.entries.end);
      exec.for_each_team(run.tiles.count,
                         WarpSlopes<kKind>{run.ranked, run.tallies, run.tiles, metric,
                                           of_entry.data(), passed.data(), edges.data()},
                         run.tiles.size);
      const StoredInfluences stored{run.ranked, of_entry.data(), run.tiles.first_tile,
                                    bits_for(run.tiles.size - 1), complete()};
      const Tiling tiling =
          cut_tiles(exec, offsets, request.segments, 1, size, request.resampling.skipped);
      found.by_bucket = sum_by_bucket(exec, tiling.tiles, 1, buckets, stored);
    } else {
      const Array<Sums> of_tile(exec.memory(), run.tiles.count * buckets.size);
      const IntoTable sink{run.ranked, {of_tile.data(), 1, buckets}};
      exec.template walk_tiles<ObservedDraws>(
          run.tiles,
          SlopeTiles<kKind>{run.ranked, run.tallies, metric, sink, passed.data(), edges.data()});
      exec.template walk_tiles<ObservedDraws>(run.tiles, CompleteTables{sink, complete()});
      found.by_bucket = merge_tables(exec, run.tiles, sink.tables);
    }
  };
  const i64 of_warp = i64{1} << bits_for(exec.tile_size(offsets.entries.end, 1) - 1);
  for_each_run(exec, ranking, request, add_up, {false, Exec::kHasWarps ? of_warp : size});
  return found;
}

template <class Exec>
Influences find_influences(Exec& exec, const Ranking& ranking, const SweepRequest& request,
                           const InfluenceCarry& below) {
  if (request.metrics[0].kind != StepKind::AveragePrecision)
    return find_influences<StepKind::PartialAuc>(exec, ranking, request, below);
  Influences found = find_influences<StepKind::AveragePrecision>(exec, ranking, request, below);
  join_classes(exec, found.by_bucket);
  return found;
}

template <class Exec>
Array<Sums> influences(Exec& exec, const Ranking& ranking, const SweepRequest& request,
                       const InfluenceCarry& below) {
  return find_influences(exec, ranking, request, below).by_bucket;
}

template <class Exec>
InfluenceCarry influence_carry(Exec& exec, const Ranking& ranking, const SweepRequest& request) {
  SweepRequest of_first = request;
  of_first.segments.end = request.segments.begin + 1;
  of_first.resampling.skipped.resize(min<std::size_t>(request.resampling.skipped.size(), 1));
  of_first.resampling.buckets = {1};
  const Array<TileSlopes> slopes =
      find_influences(exec, ranking, of_first, {{}, {{kNaN, kNaN}}}).slopes;
  if (slopes.size() == 0) return {};
  const TileSlopes first = slopes.fetch(0);
  return {first.lower, first.first};
}

}  // namespace bulkmetrics::kernels
