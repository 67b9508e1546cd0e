// How evenly the rows of each cell spread over clusters.
#pragma once

#include "kernels/requests.hpp"
#include "kernels/stages/cells.hpp"
#include "kernels/stages/executor.hpp"
#include "kernels/stages/tiles.hpp"

namespace bulkmetrics::kernels {

BM_INLINE Sums moments_of(double amount) {
  return {{amount, amount * amount, amount > 0 ? 1.0 : 0.0, 0}};
}

struct SegmentTotal {
  Tiles tiles;
  const Sums* scanned;

  BM_INLINE Sums operator()(i64 segment) const {
    return total_of(scanned, tiles.of_segment(segment), 1, 0);
  }
};

/// Adds up `f(tile, entry)` in each segment.
template <class Exec, class F>
Array<Sums> sum_segments(Exec& exec, const Offsets& offsets, const F& f) {
  constexpr i64 kTileSize = 4096;
  const Tiling tiling = cut_tiles(exec, offsets, offsets.all(), 1, kTileSize);
  const Array<Sums> of_tile(exec.memory(), tiling.tiles.count);
  exec.sum_tiles(tiling.tiles, f, of_tile.data());
  scan_tiles(exec, tiling.tiles, 1, of_tile.data());
  return tabulate<Sums>(exec, offsets.segments(), SegmentTotal{tiling.tiles, of_tile.data()});
}

/// Gives the moments of a run of equal keys at its last place, and nothing elsewhere.
template <class Word>
struct RunMoments {
  const Word* words;
  int row_bits;
  i64 size;
  const i64* amounts;

  BM_INLINE Sums operator()(const Tile& tile, i64 place) const {
    const Word key = words[place] >> row_bits;
    const auto differs = [&](i64 other) { return words[other] >> row_bits != key; };
    if (place + 1 < size && !differs(place + 1)) return {};
    i64 reach = 1;
    while (place - reach >= tile.first_entry && !differs(place - reach)) reach *= 2;
    const i64 first =
        partition_index(max(place - reach + 1, tile.first_entry), place - reach / 2, differs);
    // The running totals may wrap round, which leaves their differences right.
    const auto total = static_cast<double>(
        amounts != nullptr ? static_cast<u64>(amounts[place + 1]) - static_cast<u64>(amounts[first])
                           : static_cast<u64>(place + 1 - first));
    return moments_of(total);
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
  return sum_segments(exec, offsets, RunMoments<Word>{words, row_bits, pairs.rows, running.data()});
}

struct PairMoments {
  const i64* amounts;

  BM_INLINE Sums operator()(const Tile& /*tile*/, i64 pair) const {
    return moments_of(static_cast<double>(amounts[pair]));
  }
};

template <class Exec>
Array<Sums> cluster_moments_by_count(Exec& exec, const Cells& pairs, const i64* amounts) {
  const Array<i64> of_pair = count(exec, pairs, amounts);
  const i64 clusters = pairs.inner_cells;
  const Offsets offsets(tabulate<i64>(exec, pairs.size() / clusters + 1,
                                      [=] BM_LAMBDA(i64 cell) { return cell * clusters; }),
                        {0, pairs.size()});
  return sum_segments(exec, offsets, PairMoments{of_pair.data()});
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
