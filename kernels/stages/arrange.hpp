// Copies a column into the order of a grouping, so that later passes read it straight through.
#pragma once

#include "kernels/requests.hpp"
#include "kernels/stages/executor.hpp"

namespace bulkmetrics::kernels {

/// A team copies the rows that one cell has in one band of the column. All cells of a band come
/// before the next band, so each part of the column is fetched into the cache once.
template <class T>
struct ArrangeBand {
  View column;
  const i64* rows;
  const i64* starts;
  i64 cells;
  i64 band_rows;
  T* target;

  template <class Team>
  BM_INLINE void operator()(i64 task, Team team) const {
    const i64 top = task / cells * band_rows;
    const Range cell{starts[task % cells], starts[task % cells + 1]};
    const auto is_above = [&](i64 entry) { return rows[entry] < top; };
    // Rows in random order are spread evenly, and a search from there reads little memory.
    const i64 first = partition_index_near(cell.begin + even_share(cell.size(), top, column.rows),
                                           cell.begin, cell.end, is_above);
    const i64 ahead = top + band_rows + task % cells * (band_rows / cells);
    for (i64 row = ahead; Team::kSize == 1 && row < min(ahead + band_rows / cells, column.rows);
         row += 64 / sizeof(T))
      prefetch(column.address(row, 0));
    for (i64 entry = first + team.member(); entry < cell.end && rows[entry] < top + band_rows;
         entry += Team::kSize) {
      target[entry] = *reinterpret_cast<const T*>(column.address(rows[entry], 0));
    }
  }
};

template <class Exec>
Array<u8> arrange(Exec& exec, const View& column, const Grouping& grouping) {
  constexpr i64 kRowsPerTask = 128;
  const i64 cells = grouping.offsets.segments();
  const i64 rows = grouping.rows.size();
  const i64 band_rows = max<i64>(kRowsPerTask * cells, 1 << 15);
  Array<u8> arranged(exec.memory(), rows * size_of(column.type));
  const auto copy_as = [&]<class T>(T /*type*/) {
    exec.for_each_team(divide_up(rows, band_rows) * cells,
                       ArrangeBand<T>{column, grouping.rows.data(), grouping.offsets.starts.data(),
                                      cells, band_rows, reinterpret_cast<T*>(arranged.data())},
                       divide_up(band_rows / cells, 16));
  };
  if (size_of(column.type) == 1) copy_as(u8{});
  if (size_of(column.type) == 2) copy_as(u16{});
  if (size_of(column.type) == 4) copy_as(u32{});
  if (size_of(column.type) == 8) copy_as(u64{});
  return arranged;
}

}  // namespace bulkmetrics::kernels
