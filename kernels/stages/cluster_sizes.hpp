// How evenly the rows of each cell spread over clusters.
#pragma once

#include "kernels/requests.hpp"
#include "kernels/stages/cells.hpp"
#include "kernels/stages/executor.hpp"
#include "kernels/stages/tiles.hpp"

namespace bulkmetrics::kernels {

BM_INLINE Sums moments_of(i64 amount) {
  const auto real = static_cast<double>(amount);
  return {{real, real * real, min(real, 1.0), 0}};
}

/// The moments of the runs of equal keys that end in a tile.
template <class Word>
struct RunMoments {
  Tiles tiles;
  const Word* words;
  int row_bits;
  const i64* running;  // Of the amounts. The totals may wrap round, which leaves differences right.

  BM_INLINE Sums operator()(i64 index) const {
    const Tile tile = tiles[index];
    const i64 last = tiles.offsets[tile.segment + 1] - 1;
    const auto key = [&](i64 place) { return words[place] >> row_bits; };
    const auto before = [&](i64 place) {
      return static_cast<u64>(running != nullptr ? running[place] : place);
    };
    const i64 begin = tile.entries.begin;
    u64 start = before(partition_index_near(begin, tile.first_entry, begin,
                                            [&](i64 place) { return key(place) != key(begin); }));
    Sums sums;
    for (i64 place = begin; place < tile.entries.end; ++place) {
      // Arithmetic spares a branch that no processor could predict.
      const u64 ends = static_cast<u64>(key(place) != key(min(place + 1, last))) |
                       static_cast<u64>(place == last);
      const u64 amount = (before(place + 1) - start) & (0 - ends);
      start += amount;
      sums = sums + moments_of(static_cast<i64>(amount));
    }
    return sums;
  }
};

template <class Word, class CellOf>
struct PairWord {
  CellOf cell_of;
  const i32* cluster;
  int cluster_bits;
  int row_bits;

  BM_INLINE Word operator()(i64 row) const {
    const Word key =
        static_cast<Word>(cell_of(row)) << cluster_bits | static_cast<Word>(cluster[row]);
    return key << row_bits | (static_cast<Word>(row) & ((Word{1} << row_bits) - 1));
  }
};

template <class Word, class Exec>
Array<Sums> cluster_moments_by_sort(Exec& exec, Cells pairs, const i64* amounts, int row_bits) {
  const int inner_bits = bits_for(pairs.inner_cells - 1);
  const i64 cells = pairs.size() / pairs.inner_cells;
  const auto* cluster = static_cast<const i32*>(pairs.inner.view.data);
  pairs.inner = {};
  pairs.inner_cells = 1;
  const Array<Word> sorted = with_cell_reader(pairs, [&](auto cell_of) {
    return exec.template sort<Word>(
        pairs.rows, row_bits, row_bits + inner_bits + bits_for(cells - 1),
        PairWord<Word, decltype(cell_of)>{cell_of, cluster, inner_bits, row_bits});
  });
  const Word* words = sorted.data();
  const Offsets offsets = segment_offsets(exec, pairs.rows, cells, [=] BM_LAMBDA(i64 place) {
    return static_cast<i64>(words[place] >> row_bits >> inner_bits);
  });
  Array<i64> running;
  if (amounts != nullptr) {
    const Word mask = (Word{1} << row_bits) - 1;
    running = prefixes(exec, pairs.rows,
                       [=] BM_LAMBDA(i64 place) { return amounts[words[place] & mask]; });
  }
  const Tiling tiling = tiles_for(exec, offsets, offsets.all(), 1);
  const RunMoments<Word> moments{tiling.tiles, words, row_bits, running.data()};
  return segment_totals(exec, tiling.tiles,
                        tabulate<Sums>(exec, tiling.tiles.count, moments, tiling.tiles.size));
}

struct PairMoments {
  const i64* amounts;

  BM_INLINE Sums operator()(const Tile& /*tile*/, i64 pair) const {
    return moments_of(amounts[pair]);
  }
};

template <class Exec>
Array<Sums> cluster_moments_by_count(Exec& exec, const Cells& pairs, const i64* amounts) {
  const Array<i64> of_pair = count(exec, pairs, amounts);
  const i64 clusters = pairs.inner_cells;
  const Offsets offsets(tabulate<i64>(exec, pairs.size() / clusters + 1,
                                      [=] BM_LAMBDA(i64 cell) { return cell * clusters; }),
                        {0, pairs.size()});
  return sum_segments<Sums>(exec, offsets, PairMoments{of_pair.data()});
}

template <class Exec>
Array<Sums> cluster_sizes(Exec& exec, const Cells& pairs, const i64* amounts) {
  // A counter for every pair beats a sort if most of them occur several times.
  if (pairs.size() <= pairs.rows / 4) return cluster_moments_by_count(exec, pairs, amounts);
  const int row_bits = amounts != nullptr ? max(bits_for(pairs.rows - 1), 1) : 0;
  const int bits =
      row_bits + bits_for(pairs.inner_cells - 1) + bits_for(pairs.size() / pairs.inner_cells - 1);
  if (bits < 32) return cluster_moments_by_sort<u32>(exec, pairs, amounts, row_bits);
  if (bits < 64) return cluster_moments_by_sort<u64>(exec, pairs, amounts, row_bits);
  return cluster_moments_by_sort<WideKey>(exec, pairs, amounts, row_bits);
}

}  // namespace bulkmetrics::kernels
