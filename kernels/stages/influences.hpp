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
#include "kernels/stages/sweep.hpp"

namespace bulkmetrics::kernels {

/// The terms that some tiles add to the slopes above them.
struct PassedTerms {
  ClassSums<double> terms;
  i64 tiles_with_ends = 0;  // The tiles in which a tie group ends.

  BM_INLINE friend PassedTerms operator+(const PassedTerms& a, const PassedTerms& b) {
    return {a.terms + b.terms, a.tiles_with_ends + b.tiles_with_ends};
  }
};

struct TileEdges {
  Slope first;  // The relative slope of the first tie group that ends in the tile.
  i64 tail;     // From this entry on, the tie group ends further down.
};

template <class Sink>
BM_INLINE void hand_over(const RankedEntries& ranked, Range tied, const Slope& slope,
                         const Sink& sink) {
  for (i64 entry = tied.begin; entry < tied.end; ++entry) {
    const bool positive = mark_of(ranked.marks, entry).positive != 0;
    sink(entry, positive ? 1 : 0, slope.of_class.of(positive), positive ? slope.repeat : 0);
  }
}

/// Hands `sink(entry, positive, slope, repeat)` each entry whose tie group ends in the tile.
template <StepKind kKind, class Sink>
struct SlopeTiles {
  RankedEntries ranked;
  ScannedTallies tallies;
  StepMetric metric;
  Sink sink;
  PassedTerms* passed;
  TileEdges* edges;

  BM_INLINE void operator()(const Tile& tile, i64 /*lane*/, const ObservedDraws& /*draws*/) const {
    constexpr int kSize = Sink::kStripSize;
    const Sink own = sink.starting(tile);
    const Position start = tallies.position(tile, 0);
    ClassSums<double> closed = start.above;
    ClassSums<double> above = start.above + start.open;
    ClassSums<double> terms;
    TileEdges found{{}, tile.entries.begin};
    Strip<kSize> strip;
    for (i64 first = tile.entries.begin; first < tile.entries.end; first += kSize) {
      const Range entries{first, min(first + kSize, tile.entries.end)};
      strip.read(ranked, entries, above, closed);
      if (strip.groups == 0) continue;
      strip.template find_slopes<kKind>(metric, start.total, terms);
      const Slope top{{strip.slopes[kSize], strip.slopes[0]}, strip.repeats[kSize]};
      if (found.tail == tile.entries.begin) found.first = top;
      hand_over(ranked, {found.tail, first}, top, own);
      found.tail = after_last_group_end(ranked.marks, entries);
      own.with_loop([&](const auto& add) {
        for (i64 entry = first, end = found.tail; entry < end; ++entry) {
          const u32 place = strip.slope_of[entry - first];
          add(entry, place / kSize, strip.slopes[place], strip.repeats[place]);
        }
      });
    }
    passed[tile.index] = {terms, found.tail > tile.entries.begin ? 1 : 0};
    edges[tile.index] = found;
  }
};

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

template <class Exec, class Sink>
Array<TileSlopes> walk_slopes(Exec& exec, const SweepRun& run, const StepMetric& metric,
                              const InfluenceCarry& below, const Sink& sink) {
  const Array<PassedTerms> passed(exec.memory(), run.tiles.count);
  const Array<TileEdges> edges(exec.memory(), run.tiles.count);
  if (metric.kind == StepKind::AveragePrecision) {
    exec.template walk_tiles<ObservedDraws>(
        run.tiles, SlopeTiles<StepKind::AveragePrecision, Sink>{run.ranked, run.tallies, metric,
                                                                sink, passed.data(), edges.data()});
  } else {
    exec.template walk_tiles<ObservedDraws>(
        run.tiles, SlopeTiles<StepKind::PartialAuc, Sink>{run.ranked, run.tallies, metric, sink,
                                                          passed.data(), edges.data()});
  }
  scan_tiles(exec, run.tiles, 1, passed.data());
  return tabulate<TileSlopes>(exec, run.tiles.count,
                              CompleteSlopes{run.tiles, passed.data(), edges.data(), below});
}

/// A thread that has a table adds to it as it walks, and completes the slopes there afterwards.
struct IntoTable {
  static constexpr int kStripSize = 128;
  RankedEntries ranked;
  BucketTables tables;
  Sums* table = nullptr;

  BM_INLINE IntoTable starting(const Tile& tile) const {
    Sums* own = tables.of_tile(tile.index);
    for (i64 slot = 0; slot < tables.slots(); ++slot) own[slot] = {};
    return {ranked, tables, own};
  }
  /// Calls `loop` with this sink, or with a faster one for rows of weight 1 that have a bucket.
  template <class Loop>
  void with_loop(const Loop& loop) const {
    const u16* bucket = ranked.units.bucket;
    if (bucket == nullptr || ranked.units.weight != nullptr) return loop(*this);
    loop([bucket, own = table](i64 entry, u32 positive, double slope, double repeat) {
      add(own[bucket[entry]], positive, 1, influence_of(1, slope, repeat));
    });
  }
  /// The terms are those of `InfluenceSums`.
  BM_INLINE static void add(Sums& sums, u32 positive, double weight, double influence) {
    double* of_class = &sums.of[1 - positive];
    of_class[0] += weight;
    of_class[2] += influence;
  }
  BM_INLINE void operator()(i64 entry, u32 positive, double slope, double repeat) const {
    const double weight = ranked.units.weight_of(entry);
    const UnitRun run = ranked.units.run(entry, 0);
    for (i64 unit = 0; unit < run.size; ++unit)
      add(table[tables.buckets.of(run.key + unit)], positive, weight,
          influence_of(weight, slope, repeat));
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
    hand_over(into.ranked, {own.tail, tile.entries.end}, own.of_tail, into);
  }
};

/// Any other thread stores the influences, for a team to add up. Without a place it drops them.
struct IntoArray {
  static constexpr int kStripSize = 1;
  RankedEntries ranked;
  double* influences;

  BM_INLINE IntoArray starting(const Tile& /*tile*/) const { return *this; }
  template <class Loop>
  BM_INLINE void with_loop(const Loop& loop) const {
    loop(*this);
  }
  BM_INLINE void operator()(i64 entry, u32 /*positive*/, double slope, double repeat) const {
    if (influences != nullptr)
      influences[entry] = influence_of(ranked.units.weight_of(entry), slope, repeat);
  }
};

struct StoredInfluences {
  IntoArray stored;
  Tiles walked;
  const TileSlopes* slopes;

  BM_INLINE Share share(const Tile& tile, i64 entry) const {
    const TileSlopes& own =
        slopes[walked.first_tile[tile.segment] + (entry - tile.first_entry) / walked.size];
    const bool positive = mark_of(stored.ranked.marks, entry).positive != 0;
    const double weight = stored.ranked.units.weight_of(entry);
    const double influence = entry < own.tail
                                 ? stored.influences[entry] + weight * own.lower.of(positive)
                                 : influence_of(weight, own.of_tail.of_class.of(positive),
                                                positive ? own.of_tail.repeat : 0);
    return {stored.ranked.units.run(entry, 0),
            positive ? Sums{{weight, 0, influence, 0}} : Sums{{0, weight, 0, influence}}};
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

template <class Exec>
Array<Sums> influences(Exec& exec, const Ranking& ranking, const SweepRequest& request,
                       const InfluenceCarry& below) {
  const Offsets& offsets = ranking.sorted.offsets;
  const StepMetric& metric = request.metrics[0];
  const Buckets buckets = from_keys(request.resampling.buckets, ranking.sorted.units());
  const i64 size = table_tile_size(exec, offsets.entries.end, buckets.size);
  Array<Sums> sums;
  const auto add_up = [&](const SweepRun& run) {
    if constexpr (Exec::kThreadOwnsTable) {
      const Array<Sums> of_tile(exec.memory(), run.tiles.count * buckets.size);
      const IntoTable sink{run.ranked, {of_tile.data(), 1, buckets}};
      const Array<TileSlopes> slopes = walk_slopes(exec, run, metric, below, sink);
      exec.template walk_tiles<ObservedDraws>(run.tiles, CompleteTables{sink, slopes.data()});
      sums = merge_tables(exec, run.tiles, sink.tables);
    } else {
      const Array<double> of_entry(exec.memory(), offsets.entries.end);
      const IntoArray sink{run.ranked, of_entry.data()};
      const Array<TileSlopes> slopes = walk_slopes(exec, run, metric, below, sink);
      const Tiling tiling =
          cut_tiles(exec, offsets, request.segments, 1, size, request.resampling.skipped);
      sums = sum_by_bucket(exec, tiling.tiles, 1, buckets,
                           StoredInfluences{sink, run.tiles, slopes.data()});
    }
  };
  for_each_run(exec, ranking, request, add_up, {false, Exec::kThreadOwnsTable ? size : 0});
  if (metric.kind == StepKind::AveragePrecision) join_classes(exec, sums);
  return sums;
}

template <class Exec>
InfluenceCarry influence_carry(Exec& exec, const Ranking& ranking, const SweepRequest& request) {
  SweepRequest of_first = request;
  of_first.segments.end = request.segments.begin + 1;
  of_first.resampling.skipped.resize(min<std::size_t>(request.resampling.skipped.size(), 1));
  InfluenceCarry top;
  for_each_run(exec, ranking, of_first,
               [&](const SweepRun& run) {
                 if (run.tiles.count == 0) return;
                 const TileSlopes first =
                     walk_slopes(exec, run, request.metrics[0], {{}, {{kNaN, kNaN}}},
                                 IntoArray{run.ranked, nullptr})
                         .fetch(0);
                 top = {first.lower, first.first};
               },
               {.has_area = false});
  return top;
}

}  // namespace bulkmetrics::kernels
