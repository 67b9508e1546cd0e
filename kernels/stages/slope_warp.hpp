// The slopes of a tile of a ranking, where a team is a warp. Each member takes one entry of 32.
#pragma once

#include "kernels/common/slopes.hpp"
#include "kernels/stages/walk.hpp"

namespace bulkmetrics::kernels {

/// Stores the relative influence of each entry whose tie group ends in the tile.
template <StepKind kKind>
struct WarpSlopes {
  RankedEntries ranked;
  ScannedTallies tallies;
  Tiles tiles;
  StepMetric metric;
  double* influences;
  PassedTerms* passed;
  TileEdges* edges;

  template <class Team>
  BM_INLINE static ClassSums<double> from(int member, ClassSums<double> own) {
    return {Team::from(member, own.positives), Team::from(member, own.negatives)};
  }

  template <class Team>
  BM_INLINE static Slope from(int member, const Slope& own) {
    return {from<Team>(member, own.of_class),
            kKind == StepKind::AveragePrecision ? Team::from(member, own.repeat) : 0};
  }

  template <class Team>
  BM_INLINE static ClassSums<double> running(ClassSums<double> own) {
    return {Team::running_sum(own.positives), Team::running_sum(own.negatives)};
  }

  /// The weight of the entries up to this member's.
  template <class Team>
  BM_INLINE ClassSums<double> weight_through(i64 entry, bool is_there, bool positive) const {
    if (ranked.units.weight == nullptr && ranked.units.size == nullptr) {
      const u32 through = ~u32{0} >> (kWarp - 1 - Team::member());
      return widen(ClassSums<u32>{
          static_cast<u32>(count_ones(Team::ballot(is_there && positive) & through)),
          static_cast<u32>(count_ones(Team::ballot(is_there && !positive) & through))});
    }
    double weight = is_there ? ranked.units.weight_of(entry) : 0;
    if (ranked.units.size != nullptr) weight *= static_cast<double>(ranked.units.size[entry]);
    return running<Team>({positive ? weight : 0, positive ? 0 : weight});
  }

  BM_INLINE void store(i64 entry, bool positive, const Slope& slope) const {
    influences[entry] = influence_of(ranked.units.weight_of(entry), slope.of_class.of(positive),
                                     positive ? slope.repeat : 0);
  }

  template <class Team>
  BM_INLINE void operator()(i64 index, Team team) const {
    const Tile tile = tiles[index];
    const Position start = tallies.position(tile, 0);
    const u32 earlier = (u32{1} << team.member()) - 1;
    ClassSums<double> closed = start.above;
    ClassSums<double> above = start.above + start.open;
    ClassSums<double> terms;
    i64 tail = tile.entries.begin;
    for (i64 first = tile.entries.begin; first < tile.entries.end; first += kWarp) {
      const bool is_there = first + team.member() < tile.entries.end;
      const i64 entry = is_there ? first + team.member() : first;
      const Mark mark = mark_of(ranked.marks, entry);
      const bool is_end = is_there && mark.ends_group != 0;
      const u32 ends = team.ballot(is_end);
      const ClassSums<double> through =
          above + weight_through<Team>(entry, is_there, mark.positive != 0);
      above = from<Team>(kWarp - 1, through);
      if (ends == 0) continue;

      // The member that ends a tie group finds its slope, and the others fetch it from there.
      const ClassSums<double> last_end = from<Team>(highest_one((ends & earlier) | 1), through);
      const ClassSums<double> before = (ends & earlier) != 0 ? last_end : closed;
      closed = from<Team>(highest_one(ends), through);
      const Slopes found = slopes_of<kKind>({before, through - before, start.total}, metric);
      Slope slope = found.tied;
      if (kKind == StepKind::AveragePrecision || metric.bound != 1) {
        const ClassSums<double> lower =
            terms + running<Team>(
                        {is_end ? found.higher.positives : 0, is_end ? found.higher.negatives : 0});
        slope.of_class = slope.of_class - lower;
        terms = from<Team>(kWarp - 1, lower);
      }
      if (ends != ~u32{0}) slope = from<Team>(lowest_one((ends & ~earlier) | u32{1} << 31), slope);
      if ((ends & ~earlier) != 0) store(entry, mark.positive != 0, slope);
      if (tail == tile.entries.begin && team.member() == 0) edges[index].first = slope;
      if (tail < first) {
        const Slope top = from<Team>(0, slope);
        for (i64 tied = tail + team.member(); tied < first; tied += kWarp)
          store(tied, mark_of(ranked.marks, tied).positive != 0, top);
      }
      tail = first + highest_one(ends) + 1;
    }
    if (team.member() > 0) return;
    passed[index] = {terms, tail > tile.entries.begin ? 1 : 0};
    edges[index].tail = tail;
  }
};

}  // namespace bulkmetrics::kernels
