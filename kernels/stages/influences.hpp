// Condensing a ranking into influences. A row's slope is the derivative of an area by the row's
// weight. To first order, a resample changes the area by a sum of slopes, which can be taken bucket
// by bucket. For the ROC area the slopes are DeLong's placements.
#pragma once

#include "kernels/common/slopes.hpp"
#include "kernels/stages/buckets.hpp"
#include "kernels/stages/curve.hpp"
#include "kernels/stages/sweep.hpp"

namespace bulkmetrics::kernels {

/// A row's slope has a term for each lower step, which a walk from the top has not yet seen. So
/// this subtracts the terms that it has passed in the tile, and `AddLowerTerms` adds the rest.
template <StepKind kKind>
struct SlopeTiles {
  RankedEntries ranked;
  ScannedTallies tallies;
  StepMetric metric;
  GroupNumbers group_of;
  ClassSums<double>* slopes;  // Of each tie group.
  ClassSums<double>* terms;   // Of each tile.

  struct Walk {
    static constexpr bool kEveryGroup = false;  // With one lane no group is skipped even so.
    StepMetric metric;
    const MarkWord* marks;
    ClassSums<double>* next;
    ClassSums<double> passed{};

    BM_INLINE void operator()(int /*lane*/, i64 entry, const Step& step) {
      const Slopes own = slopes_of<kKind>(step, metric);
      passed = passed + own.higher;
      if (mark_of(marks, entry).ends_group != 0) *next++ = own.tied - passed;
    }
  };

  BM_INLINE void operator()(const Tile& tile, i64 first_lane, const ObservedDraws& draws) const {
    Walk walk{metric, ranked.marks, slopes + group_of(tile.entries.begin)};
    walk_steps(ranked, tallies, tile, first_lane, draws, walk);
    terms[tile.index] = walk.passed;
  }
};

/// Adds the terms of all steps from the top of a tile to the end of its segment.
struct AddLowerTerms {
  Tiles tiles;
  GroupNumbers group_of;
  ClassSums<double>* slopes;
  const ClassSums<double>* scanned_terms;
  ClassSums<double> below_last_segment;

  template <class Team>
  BM_INLINE void operator()(i64 index, Team team) const {
    const Tile tile = tiles[index];
    ClassSums<double> lower = total_of(scanned_terms, tile.siblings, 1, 0) -
                              total_of(scanned_terms, {tile.siblings.begin, index}, 1, 0);
    if (tile.segment + 1 == tiles.segments) lower = lower + below_last_segment;
    const i64 end = group_of(tile.entries.end);
    for (i64 group = group_of(tile.entries.begin) + team.member(); group < end;
         group += Team::kSize)
      slopes[group] = slopes[group] + lower;
  }
};

/// The slopes of the tie groups of some segments.
struct GroupSlopes {
  Array<i64> groups_before;
  GroupNumbers group_of;
  Array<ClassSums<double>> of_group;
  Array<ClassSums<double>> terms;
};

template <class Exec>
GroupSlopes find_slopes(Exec& exec, const SweepRun& run, i64 entries, const StepMetric& metric,
                        InfluenceCarry below) {
  GroupSlopes found{count_groups(exec, run.ranked.marks, entries),
                    {},
                    {exec.memory(), entries},
                    {exec.memory(), run.tiles.count}};
  const GroupNumbers group_of{run.ranked.marks, found.groups_before.data(), entries};
  found.group_of = group_of;
  ClassSums<double>* slopes = found.of_group.data();
  // If the last tie group ends here after all, the walk replaces this.
  exec.for_each(1, [=] BM_LAMBDA(i64 /*index*/) { slopes[group_of(entries - 1)] = below.open; });

  ClassSums<double>* terms = found.terms.data();
  if (metric.kind == StepKind::AveragePrecision) {
    exec.template walk_tiles<ObservedDraws>(
        run.tiles, SlopeTiles<StepKind::AveragePrecision>{run.ranked, run.tallies, metric, group_of,
                                                          slopes, terms});
  } else {
    exec.template walk_tiles<ObservedDraws>(
        run.tiles,
        SlopeTiles<StepKind::PartialAuc>{run.ranked, run.tallies, metric, group_of, slopes, terms});
  }
  scan_tiles(exec, run.tiles, 1, terms);
  exec.for_each_team(run.tiles.count,
                     AddLowerTerms{run.tiles, group_of, slopes, terms, below.higher},
                     run.tiles.size);
  return found;
}

struct EntryInfluences {
  RankedEntries ranked;
  GroupNumbers group_of;
  const ClassSums<double>* slopes;

  BM_INLINE Share share(const Tile& /*tile*/, i64 entry) const {
    const double weight = ranked.units.weight != nullptr ? ranked.units.weight[entry] : 1.0;
    const double positive = weight * mark_of(ranked.marks, entry).positive;
    const double negative = weight - positive;
    const ClassSums<double> slope = slopes[group_of(entry)];
    return {ranked.units.run(entry, 0),
            {{positive, negative, positive * slope.positives, negative * slope.negatives}}};
  }
};

template <class Exec>
Array<Sums> influences(Exec& exec, const Ranking& ranking, const SweepRequest& request, i64 buckets,
                       const InfluenceCarry& below) {
  const Offsets& offsets = ranking.sorted.offsets;
  Array<Sums> sums;
  for_each_run(exec, ranking, request, [&](const SweepRun& run) {
    const GroupSlopes slopes =
        find_slopes(exec, run, offsets.entries.end, request.metrics[0], below);
    sums = sum_by_bucket(exec, offsets, request.segments, 1, buckets, request.resampling.skipped,
                         EntryInfluences{run.ranked, slopes.group_of, slopes.of_group.data()});
  });
  return sums;
}

template <class Exec>
InfluenceCarry read_top(Exec& exec, Tiles tiles, const GroupSlopes& slopes) {
  const GroupNumbers group_of = slopes.group_of;
  const ClassSums<double>* of_group = slopes.of_group.data();
  const ClassSums<double>* terms = slopes.terms.data();
  const auto top = [=] BM_LAMBDA(i64 /*index*/) {
    const Range own = tiles.of_segment(0);
    if (own.size() == 0) return InfluenceCarry{};
    return InfluenceCarry{total_of(terms, own, 1, 0), of_group[group_of(tiles.offsets[0])]};
  };
  return tabulate<InfluenceCarry>(exec, 1, top).fetch(0);
}

template <class Exec>
InfluenceCarry influence_carry(Exec& exec, const Ranking& ranking, const SweepRequest& request) {
  InfluenceCarry top;
  for_each_run(exec, ranking, request, [&](const SweepRun& run) {
    top = read_top(exec, run.tiles,
                   find_slopes(exec, run, ranking.sorted.offsets.entries.end, request.metrics[0],
                               {{}, {kNaN, kNaN}}));
  });
  return top;
}

}  // namespace bulkmetrics::kernels
