// Sums of row terms for every cell and resample: the sweep of all metrics that need no ranking.
#pragma once

#include "kernels/stages/buckets.hpp"
#include "kernels/stages/cells.hpp"
#include "kernels/stages/compiled_apart.hpp"
#include "kernels/stages/resample.hpp"

namespace bulkmetrics::kernels {

struct SumTiles {
  Terms terms;
  Units units;  // By row.
  const i64* rows;
  i64 first_segment;
  Sums* tallies;  // [tile][lane]
  i64 lanes;
  Cells cells{};  // In a table, the rows of one tile may be of several cells.
  const std::vector<RowProgram>* programs = nullptr;  // On the CPU, they may give `a` and `b`.

  BM_INLINE i64 row_at(i64 entry) const { return rows != nullptr ? rows[entry] : entry; }
  BM_INLINE UnitRun units_at(i64 entry) const { return units.run(row_at(entry), units.origin(0)); }

  template <class Draws>
  BM_INLINE void operator()(const Tile& tile, i64 first_lane, const Draws& draws) const {
    constexpr int kLanes = Draws::kLanes;
    alignas(kLanes >= 16 ? 64 : 8) double sums[kTerms][kLanes] = {};
    for (i64 entry = tile.entries.begin; entry < tile.entries.end; ++entry) {
      const i64 row = row_at(entry);
      if (units.weight != nullptr && units.weight[row] == 0) continue;
      const Sums row_terms = terms(row, tile.column, first_segment + tile.segment);
      double amounts[kLanes];
      draw_amounts(units, row, units.origin(0), draws, amounts);
      add_terms<kLanes>(row_terms, amounts, sums);
    }
    store_lanes<kLanes>(sums, lanes - first_lane, tallies + tile.index * lanes + first_lane);
  }
};

/// Adds up the sums of a segment's tiles, of which there are at most a few thousand.
struct AddTiles {
  Tiles tiles;
  const Sums* of_tile;
  Sums* totals;

  template <class Team>
  BM_INLINE void operator()(i64 segment, Team team) const {
    const Range own = tiles.of_segment(segment);
    Sums total;
    for (i64 tile = own.begin + team.member(); tile < own.end; tile += Team::kSize)
      total = total + of_tile[tile];
    BM_FOR_LANES(term, kTerms) total.of[term] = Team::combine(total.of[term], Plus{});
    if (team.member() == 0) totals[segment] = total;
  }
};

template <class Exec>
void sum_run(Exec& exec, Tiles tiles, Draw draw, SumTiles sum_tiles, i64 all_lanes, Sums* target) {
  const Array<Sums> tile_sums(exec.memory(), tiles.count * draw.lanes);
  Sums* tallies = tile_sums.data();
  sum_tiles.tallies = tallies;
  sum_tiles.lanes = draw.lanes;
  if (draw.kind == DrawKind::Observed) {
    exec.sum_tiles(tiles, sum_tiles, tallies);
    return exec.for_each_team(tiles.segments, AddTiles{tiles, tallies, target}, 4);
  }
  exec.for_each_resampled_tile(tiles, draw, sum_tiles);
  scan_tiles(exec, tiles, draw.lanes, tallies);
  exec.for_each(tiles.segments * draw.lanes, [=] BM_LAMBDA(i64 task) {
    const i64 segment = task / draw.lanes;
    const i64 lane = task % draw.lanes;
    target[segment * all_lanes + draw.first + lane] =
        total_of(tallies, tiles.of_segment(segment), draw.lanes, lane);
  });
}

template <class Exec>
Array<Sums> sum(Exec& exec, const Grouping& grouping, Range cells, const Terms& terms,
                const Units& units, const Resampling& resampling) {
  const SumTiles sum_tiles{terms,   units, grouping.rows.data(), cells.begin * terms.columns,
                           nullptr, 0};
  if (resampling.kind == DrawKind::Buckets) {
    const i64 size =
        table_tile_size(exec, grouping.offsets.entries.end * terms.columns, resampling.resamples);
    const Tiling tiling =
        cut_tiles(exec, grouping.offsets, cells, terms.columns, size, resampling.skipped);
    return sum_by_bucket(exec, tiling.tiles, 1, from_keys(resampling.buckets, units), sum_tiles);
  }
  // A whole warp sums a tile of the observed rows, and needs this many to be worth its reduction.
  const i64 least = resampling.kind == DrawKind::Observed
                        ? max<i64>(grouping.offsets.entries.end / 8192, 1024)
                        : 1;
  const i64 size =
      exec.tile_size(grouping.offsets.entries.end * terms.columns, resampling.resamples);
  const Tiling tiling =
      cut_tiles(exec, grouping.offsets, cells, terms.columns, max(size, least), resampling.skipped);
  Array<Sums> results(exec.memory(), tiling.tiles.segments * resampling.resamples);
  for_each_draw(exec, resampling, units, tiling.tiles, [&](const Draw& draw) {
    sum_run(exec, tiling.tiles, draw, sum_tiles, resampling.resamples, results.data());
  });
  return results;
}

template <class Exec>
Array<Sums> sum_in_table(Exec& exec, const SumTiles& job, Buckets buckets) {
  const Cells& cells = job.cells;
  const Offsets rows(exec.memory(), {0, cells.rows});
  const Tiling tiling = cut_tiles(exec, rows, rows.all(), 1,
                                  table_tile_size(exec, cells.rows, cells.size() * buckets.size));
  return sum_by_bucket(exec, tiling.tiles, cells.size(), from_keys(buckets, job.units), job);
}

/// The units of the rows from `first` on.
inline Units units_from(Units units, i64 first) {
  const auto advance = [&](auto*& column) { column += column != nullptr ? first : 0; };
  if (units.key == nullptr) units.before += first;
  advance(units.key);
  advance(units.size);
  advance(units.weight);
  advance(units.bucket);
  return units;
}

struct AddSums {
  const Sums* added;
  Sums* totals;
  BM_INLINE void operator()(i64 index) const { totals[index] = totals[index] + added[index]; }
};

template <class Exec>
Array<Sums> sum_cells(Exec& exec, const Cells& cells, const Terms& terms, const Units& units,
                      Buckets buckets) {
  const bool only_counts = terms.kind == TermKind::Values && terms.a.data == nullptr &&
                           terms.b.data == nullptr && terms.label == nullptr &&
                           terms.known == nullptr && units.weight == nullptr && buckets.size == 1;
  if (only_counts) {
    const Array<i64> counts = count(exec, cells, units.size);
    const i64* rows = counts.data();
    return tabulate<Sums>(exec, counts.size(), [=] BM_LAMBDA(i64 cell) {
      return Sums{{static_cast<double>(rows[cell]), 0, 0, 0}};
    });
  }
  return sum_in_table(exec, SumTiles{terms, units, nullptr, 0, nullptr, 0, cells}, buckets);
}

/// The CPU runs the programs on each small block of rows as it sums it. A GPU runs them on a long
/// step of rows, and then sums that.
template <class Exec>
Array<Sums> sum_programs(Exec& exec, const Cells& cells, const std::vector<RowProgram>& programs,
                         const Units& units, Buckets buckets) {
  if constexpr (!Exec::kHasWarps) {
    return sum_in_table(exec, SumTiles{{}, units, nullptr, 0, nullptr, 0, cells, &programs},
                        buckets);
  } else {
    Array<Sums> all = filled<Sums>(exec, cells.size() * buckets.size, Sums{});
    for (Range rows; rows.end < cells.rows;) {
      rows = {rows.end, min(rows.end + exec.tally_budget(), cells.rows)};
      std::array<Array<double>, 2> values;
      for (std::size_t term = 0; term < programs.size(); ++term)
        values.at(term) = compute(exec, programs[term].program, programs[term].inputs, rows);
      const Terms terms{.a = view_of(values[0].data(), rows.size()),
                        .b = view_of(values[1].data(), rows.size())};
      const Cells own{.rows = rows.size(),
                      .slice = cells.slice != nullptr ? cells.slice + rows.begin : nullptr,
                      .slices = cells.slices};
      const Array<Sums> step = sum_cells(exec, own, terms, units_from(units, rows.begin), buckets);
      exec.for_each(all.size(), AddSums{step.data(), all.data()});
    }
    return all;
  }
}

}  // namespace bulkmetrics::kernels
