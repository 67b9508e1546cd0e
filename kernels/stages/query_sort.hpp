// Sums the metrics of queries that look deep down, from one sort of all items by query and score.
#pragma once

#include "kernels/common/queries.hpp"
#include "kernels/requests.hpp"
#include "kernels/stages/check.hpp"
#include "kernels/stages/convert.hpp"
#include "kernels/stages/executor.hpp"
#include "kernels/stages/tiles.hpp"

namespace bulkmetrics::kernels {

/// A word of 64 bits carries the code of an item's grade below its key. A wider one carries its
/// row.
template <class Word, class Reader>
struct ItemWord {
  Reader column;
  const i32* query;
  const u16* grade_codes;
  Coder coder;
  int code_bits;
  int payload_bits;

  BM_INLINE Word operator()(i64 row) const {
    const Word key = static_cast<Word>(query[row]) << code_bits | coder.encode(column.ordinal(row));
    return key << payload_bits |
           (std::is_same_v<Word, u64> ? grade_codes[row] : static_cast<u64>(row));
  }
};

template <class Reader>
struct GradeCode {
  Reader grades;
  Coder coder;

  BM_INLINE u16 operator()(i64 row) const {
    return static_cast<u16>(coder.encode(grades.ordinal(row)));
  }
};

template <class Word>
struct SortedQueries {
  QueryOrder order;
  Tiles tiles;
  const Word* words;
  int payload_bits;
  u64 code_mask;
  u64 last_code;             // That of the lowest score that counts as retrieved.
  const TiedItems* of_code;  // The item that each code of a grade stands for.

  BM_INLINE Word key(i64 entry) const { return words[entry] >> payload_bits; }

  BM_INLINE TiedItems item(i64 entry) const {
    const auto payload = static_cast<i64>(words[entry] & ((Word{1} << payload_bits) - 1));
    if constexpr (std::is_same_v<Word, u64>) return of_code[payload];
    return order.grading.item(order.grades.number(payload));
  }

  BM_INLINE double relevant_in(i64 index) const {
    const Tile tile = tiles[index];
    double relevant = 0;
    if (index + 1 == tile.siblings.end) return 0;  // No tile lies below it.
    for (i64 entry = tile.entries.begin; entry < tile.entries.end; ++entry)
      relevant += item(entry).relevant;
    return relevant;
  }

  /// What the tie groups that start in a tile add to a metric. `relevant` are running totals.
  BM_INLINE double share(i64 index, i64 metric, const double* relevant) const {
    const Tile tile = tiles[index];
    const i64 end = tiles.offsets[tile.segment + 1];
    const QueryMetric wanted = order.metrics[metric];
    i64 entry = tile.entries.begin;
    TiedItems above{
        static_cast<double>(entry - tile.first_entry),
        relevant != nullptr ? total_of(relevant, {tile.siblings.begin, index}, 1, 0) : 0};
    for (; entry > tile.first_entry && entry < tile.entries.end && key(entry) == key(entry - 1);
         ++entry)
      above = above + item(entry);
    double sum = 0;
    while (entry < tile.entries.end && (entry == tile.first_entry || !is_settled(wanted, above))) {
      const Word own = key(entry);
      if ((static_cast<u64>(own) & code_mask) > last_code) break;
      TiedItems tied = item(entry);
      for (++entry; entry < end && key(entry) == own; ++entry) tied = tied + item(entry);
      if (metric == 0 && above.items == 0) order.lacks[tile.segment] = lacks_of(tied);
      sum += earned_by<SoloTeam>(tied, above, wanted, order.discounts);
      above = above + tied;
    }
    return sum;
  }
};

template <class Word, class Exec>
void sum_sorted(Exec& exec, SortedQueries<Word> sorted, bool counts_relevant) {
  const Tiles tiles = sorted.tiles;
  const i64 metrics = sorted.order.metric_count;
  const i64 cost = 4 * divide_up(sorted.order.column.rows, tiles.count);
  Array<double> of_tile;
  if (counts_relevant) {
    of_tile = tabulate<double>(
        exec, tiles.count, [=] BM_LAMBDA(i64 tile) { return sorted.relevant_in(tile); }, cost);
    scan_tiles(exec, tiles, 1, of_tile.data());
  }
  const double* relevant = of_tile.data();
  const Array<double> tile_shares(exec.memory(), tiles.count * metrics);
  double* shares = tile_shares.data();
  exec.for_each_pair(
      metrics, tiles.count,
      [=] BM_LAMBDA(i64 metric, i64 tile) {
        shares[tile * metrics + metric] = sorted.share(tile, metric, relevant);
      },
      cost);
  scan_tiles(exec, tiles, metrics, shares);
  exec.for_each_pair(tiles.segments, metrics, [=] BM_LAMBDA(i64 query, i64 metric) {
    sorted.order.sums[query * metrics + metric] =
        total_of(shares, tiles.of_segment(query), metrics, metric);
  });
}

/// `stats` are those of the order's column.
template <class Exec>
void sum_sorted_queries(Exec& exec, const Offsets& by_query, const QueryRequest& request,
                        QueryOrder order, const ColumnStats& stats, ColumnStats of_grades) {
  const i64 rows = order.column.rows;
  const Coder coder(stats);
  const Coder grade_coder(of_grades);
  const int code_bits = coder.bits();
  const int key_bits = bits_for(by_query.segments() - 1) + code_bits;
  const Tiling tiling = tiles_for(exec, by_query, by_query.all(), 1);
  const auto looks_above = [](const QueryMetric& metric) {
    return metric.kind == QueryKind::AveragePrecision ||
           is_settled({metric.kind, kInfinity}, {1, 1});
  };
  const auto sum_with = [&]<class Word>(const Array<Word>& words, int payload_bits,
                                        const TiedItems* of_code) {
    const u64 code_mask = static_cast<u64>((WideKey{1} << code_bits) - 1);
    const u64 last_code = coder.encode(stats.extent.low) - (order.least > stats.extent.low ? 1 : 0);
    sum_sorted(exec,
               SortedQueries<Word>{order, tiling.tiles, words.data(), payload_bits, code_mask,
                                   last_code, of_code},
               !order.is_ideal && std::ranges::any_of(request.metrics, looks_above));
  };

  if (const int bits = grade_coder.bits(); bits <= 16 && key_bits + bits < 64) {
    const Array<u16> codes = with_reader(order.grades, [&](auto grades) {
      return tabulate_vectorised<u16>(exec, rows, GradeCode<decltype(grades)>{grades, grade_coder});
    });
    const Array<TiedItems> of_code =
        tabulate<TiedItems>(exec, i64{1} << bits, [=] BM_LAMBDA(i64 code) {
          return order.grading.item(
              number_of(grade_coder.decode(static_cast<u64>(code)), of_grades.type));
        });
    const Array<u64> words = with_float_readers(
        order.column, order.column, [&]<class Reader>(Reader column, Reader /*same*/) {
          return exec.template sort<u64>(
              rows, bits, bits + key_bits,
              ItemWord<u64, Reader>{column, request.query_of_row, codes.data(), coder, code_bits,
                                    bits});
        });
    return sum_with(words, bits, of_code.data());
  }
  const int bits = bits_for(rows - 1);
  sum_with(exec.template sort<WideKey>(
               rows, bits, bits + key_bits,
               ItemWord<WideKey, StridedReader>{
                   {order.column}, request.query_of_row, nullptr, coder, code_bits, bits}),
           bits, nullptr);
}

}  // namespace bulkmetrics::kernels
