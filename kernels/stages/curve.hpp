// The points of the ROC and PR curves, and the placements that DeLong's variance is made of.
#pragma once

#include <vector>

#include "kernels/stages/score_reader.hpp"
#include "kernels/stages/walk.hpp"

namespace bulkmetrics::kernels {

/// Numbers the tie groups of all segments from 0.
struct GroupNumbers {
  const MarkWord* marks;
  const i64* before;  // Each word.
  i64 entries;

  BM_INLINE i64 operator()(i64 entry) const {
    if (entry == entries) return before[words_for(entries)];
    return before[word_of(entry)] +
           count_ones(marks[word_of(entry)].ends_group & bits_before(entry));
  }
};

/// Gives the array that `GroupNumbers::before` points to.
template <class Exec>
Array<i64> count_groups(Exec& exec, const MarkWord* marks, i64 entries) {
  return prefixes(exec, words_for(entries), [=] BM_LAMBDA(i64 word) {
    // The last word of a partition's segments may go on with the marks of others.
    const u32 own = word == word_of(entries) ? bits_before(entries) : ~u32{0};
    return count_ones(marks[word].ends_group & own);
  });
}

struct CurveTiles {
  RankedEntries ranked;
  ScannedTallies tallies;
  GroupNumbers group_of;
  ScoreReader score_of;
  const Range* groups;  // Of each segment.
  const i64* first_slot;
  CurvePoint* points;
  double negative_weight;

  struct Write {
    static constexpr bool kEveryGroup = true;
    const CurveTiles& curves;
    Range groups;
    Range slots;

    /// How far along the curve a point lies, by the weight or else by TPR + FPR.
    BM_INLINE double share_at(ClassSums<double> at, ClassSums<double> total) const {
      if (const double negative = curves.negative_weight; negative > 0)
        return (1 + kBoundSlack) * (at.positives + negative * at.negatives) /
               max(total.positives + negative * total.negatives, kTiny);
      const double tpr = total.positives > 0 ? at.positives / total.positives : 0;
      const double fpr = total.negatives > 0 ? at.negatives / total.negatives : 0;
      return (tpr + fpr) / (total.positives > 0 && total.negatives > 0 ? 2 : 1);
    }

    /// Thinning divides the curve into equal cells.
    BM_INLINE i64 cell(ClassSums<double> at, ClassSums<double> total) const {
      const double share = share_at(at, total);
      return min(static_cast<i64>(share * static_cast<double>(slots.size() - 1)), slots.size() - 2);
    }

    /// The first group starts, and the last ends, in a cell at one end. Rounding may hide where.
    BM_INLINE bool wants(int /*lane*/, const Step& step) const {
      if (slots.size() == groups.size()) return true;
      const i64 from = cell(step.above, step.total);
      return from == 0 || cell({step.tp(), step.fp()}, step.total) > min(from, slots.size() - 3);
    }

    BM_INLINE void operator()(int /*lane*/, i64 entry, const Step& step) const {
      const i64 group = curves.group_of(entry) - groups.begin;
      const ClassSums<double> at_least{step.tp(), step.fp()};
      i64 slot = group;
      if (slots.size() < groups.size()) {  // Keep both ends, and the first point in each cell.
        if (group == groups.size() - 1) {
          slot = slots.size() - 1;
        } else if (group > 0) {
          slot = cell(at_least, step.total);
          if (slot == cell(step.above, step.total)) return;
        }
      }
      curves.points[slots.begin + slot] = {curves.score_of(entry), at_least};
    }
  };

  BM_INLINE void operator()(const Tile& tile, i64 first_lane, const ObservedDraws& draws) const {
    Write write{
        *this, groups[tile.segment], {first_slot[tile.segment], first_slot[tile.segment + 1]}};
    walk_steps(ranked, tallies, tile, first_lane, draws, write);
  }
};

struct TracedCurves {
  Array<i64> groups_before;
  Array<CurvePoint> points;
  std::vector<i64> offsets;
};

template <class Exec>
TracedCurves trace_curves(Exec& exec, const Ranking& ranking, const CurveRequest& request) {
  const Entries& entries = ranking.sorted;
  const i64 size = entries.offsets.entries.end;
  const MarkWord* marks = entries.marks.data();
  TracedCurves traced;
  traced.groups_before = count_groups(exec, marks, size);
  const GroupNumbers group_of{marks, traced.groups_before.data(), size};

  const Tiling tiling = tiles_for(exec, entries.offsets, entries.offsets.all(), 1);
  const Tiles tiles = tiling.tiles;
  std::vector<Range> groups =
      tabulate<Range>(exec, tiles.segments, [=] BM_LAMBDA(i64 segment) {
        return Range{group_of(tiles.offsets[segment]), group_of(tiles.offsets[segment + 1])};
      }).to_host();
  traced.offsets = {0};
  for (std::size_t segment = 0; segment < groups.size(); ++segment) {
    Range& own = groups[segment];
    if (!request.groups.empty())
      own = {own.begin + request.groups[segment].begin, own.begin + request.groups[segment].end};
    traced.offsets.push_back(traced.offsets.back() + min(own.size(), request.max_points));
  }
  const Array<Range> all_groups(exec.memory(), groups);
  const Array<Position> starts = upload_any(exec, request.starts);
  const Array<i64> first_slot(exec.memory(), traced.offsets);
  traced.points = filled(exec, traced.offsets.back(), CurvePoint{kNaN, {}});

  const RankedEntries ranked{marks, entries.units()};
  const FirstPass pass = first_pass(exec, ranking.request, ranked, tiles, Draw{}, false);
  const CurveTiles write{ranked,
                         pass.scanned(starts.data()),
                         group_of,
                         score_reader(ranking),
                         all_groups.data(),
                         first_slot.data(),
                         traced.points.data(),
                         request.negative_weight};
  exec.template walk_tiles<ObservedDraws>(tiles, write);
  return traced;
}

template <class Exec>
Curves curves(Exec& exec, const Ranking& ranking, const CurveRequest& request) {
  TracedCurves traced = trace_curves(exec, ranking, request);
  return {traced.points.to_host(), std::move(traced.offsets)};
}

template <class Exec>
Array<double> placements(Exec& exec, const Ranking& ranking) {
  const Items items = ranking.request.items;
  const TracedCurves traced = trace_curves(exec, ranking, {items.size()});
  const Array<i64> offsets(exec.memory(), traced.offsets);
  const GroupNumbers group_of{ranking.sorted.marks.data(), traced.groups_before.data(),
                              items.size()};
  const CurvePoint* points = traced.points.data();
  const i64* first_group = offsets.data();
  const i64* order = ranking.items.data();

  Array<double> shares(exec.memory(), items.size());
  double* target = shares.data();
  exec.for_each(items.size(), [=] BM_LAMBDA(i64 entry) {
    const Item item = items[order[entry]];
    const i64 group = group_of(entry);
    const ClassSums<double> total = points[first_group[item.segment + 1] - 1].at_least;
    const ClassSums<double> above =
        group == first_group[item.segment] ? ClassSums<double>{} : points[group - 1].at_least;
    const ClassSums<double> twice_middle = above + points[group].at_least;
    target[item.row] = item.positive ? 1 - twice_middle.negatives / (2 * total.negatives)
                                     : twice_middle.positives / (2 * total.positives);
  });
  return shares;
}

}  // namespace bulkmetrics::kernels
