// Condensing a ranking into blocks of neighbouring rows, which resamples treat as tied.
#pragma once

#include "kernels/stages/score_reader.hpp"
#include "kernels/stages/sweep.hpp"

namespace bulkmetrics::kernels {

/// The cuts that the tie groups of the tiles before this one reach.
BM_INLINE i64 cuts_before(const ScannedTallies& tallies, Tile tile, i64 index,
                          Resolution resolution) {
  tile.index = index;
  const Position position = tallies.position(tile, 0);
  return cuts_reached(position.above, position.total, resolution);
}

/// Ends a block with each tie group that reaches a cut. A group that passes beyond a cut may be
/// large, so it gets a block to itself. Each cut therefore has two slots for pieces. With weights,
/// each tile has one more, for what is left after its last cut.
struct CutTiles {
  using Powers = decltype(BlockPiece::powers);

  RankedEntries ranked;
  ScannedTallies tallies;
  Resolution resolution;
  const i64* first_slot;  // Of each tile, and the total.
  BlockPiece* pieces;
  bool has_scores;
  ScoreReader score_of;

  template <int kLanes>
  struct Cut {
    static constexpr bool kEveryGroup = true;
    const CutTiles& job;
    const Tile& tile;
    BlockPiece* slots;
    i64 reached;
    Step rows{};
    Powers of_group{};
    Powers of_piece{};

    /// The lanes of a step come in order: its rows, then any powers of their weights.
    BM_INLINE void operator()(int lane, i64 entry, const Step& step) {
      if (lane == 0) rows = step;
      if (lane > 0) of_group[lane - 1] = step.group;
      if (lane + 1 < kLanes) return;

      const ClassSums<double> after = rows.above + rows.group;
      const i64 cuts = cuts_reached(after, rows.total, job.resolution) - reached;
      if (cuts > 0 && passes_a_cut()) end_block(slots[0], rows.above, {}, last_higher(entry));
      BM_FOR_LANES(power, kLanes - 1) of_piece[power] = of_piece[power] + of_group[power];
      if (cuts == 0) return;
      end_block(slots[1], after, rows.group, entry);
      slots += 2 * cuts;
      reached += cuts;
    }

    BM_INLINE bool passes_a_cut() const {
      const ClassSums<double> all_but_one{max(rows.tp() - 1, rows.above.positives),
                                          max(rows.fp() - 1, rows.above.negatives)};
      return cuts_reached(all_but_one, rows.total, job.resolution) > reached;
    }

    /// The last entry with a higher score than this one. It is needed only to read that score.
    BM_INLINE i64 last_higher(i64 entry) const {
      if (!job.has_scores) return entry;
      const u64 own = job.score_of.ordinal(entry);
      const auto is_higher = [&](i64 other) { return job.score_of.ordinal(other) > own; };
      return max(partition_index(tile.first_entry, entry, is_higher) - 1, tile.first_entry);
    }

    BM_INLINE void end_block(BlockPiece& slot, ClassSums<double> ranks,
                             ClassSums<double> last_group, i64 last_entry) {
      slot = {ranks,
              of_piece,
              last_group,
              job.has_scores ? job.score_of(last_entry) : kNaN,
              static_cast<i32>(tile.segment),
              true};
      of_piece = {};
    }
  };

  template <class Draws>
  BM_INLINE void operator()(const Tile& tile, i64 first_lane, const Draws& draws) const {
    const Range slots{first_slot[tile.index], first_slot[tile.index + 1]};
    if (slots.size() == 0) return;
    Cut<Draws::kLanes> cut{*this, tile, pieces + slots.begin,
                           cuts_before(tallies, tile, tile.index, resolution)};
    walk_steps(ranked, tallies, tile, first_lane, draws, cut);
    if constexpr (Draws::kLanes > 1) pieces[slots.end - 1].powers = cut.of_piece;
  }
};

template <class Exec>
Array<BlockPiece> cut_run(Exec& exec, const Ranking& ranking, SweepRun run, Resolution resolution) {
  const bool weighted = run.draw.kind == DrawKind::Moments;
  const Array<i64> first_slot = prefixes(exec, run.tiles.count, [=] BM_LAMBDA(i64 index) {
    const Tile tile = run.tiles[index];
    const i64 cuts = cuts_before(run.tallies, tile, index + 1, resolution) -
                     cuts_before(run.tallies, tile, index, resolution);
    return 2 * cuts + (weighted ? 1 : 0);
  });
  Array<BlockPiece> pieces = filled(exec, first_slot.fetch(run.tiles.count), BlockPiece{});
  const CutTiles cut{run.ranked,           run.tallies,   resolution,
                     first_slot.data(),    pieces.data(), ranking.request.keep_scores,
                     score_reader(ranking)};
  if (weighted) {
    exec.template walk_tiles<MomentDraws>(run.tiles, cut);
  } else {
    exec.template walk_tiles<ObservedDraws>(run.tiles, cut);
  }
  return pieces;
}

template <class Exec>
Array<BlockPiece> cut_blocks(Exec& exec, const Ranking& ranking, const SweepRequest& request,
                             Resolution resolution) {
  // Tiles without a cut are not walked again, and the smaller they are the more of them have none.
  constexpr i64 kMaxTileSize = 2048;
  Array<BlockPiece> pieces;
  for_each_run(exec, ranking, request,
               [&](const SweepRun& run) { pieces = cut_run(exec, ranking, run, resolution); },
               {false, min(exec.tile_size(ranking.sorted.offsets.entries.end, 1), kMaxTileSize)});
  return pieces;
}

/// Writes the entry for one class of one block. Rows of unequal weight are replaced by fewer equal
/// units and a part that is not drawn, which together have their mean, variance and skewness.
struct JoinPieces {
  const BlockPiece* pieces;
  const i64* last_piece;  // Of each block.
  bool weighted;
  i64* key;
  i64* size;
  double* weight;
  double* undrawn;
  double* score;
  u8* positive;
  u8* was_tied;

  BM_INLINE void operator()(i64 entry) const {
    const i64 block = entry / 2;
    const bool is_positive = entry % 2 == 0;
    const Range own{block > 0 ? last_piece[block - 1] + 1 : 0, last_piece[block] + 1};
    const BlockPiece& last = pieces[own.end - 1];
    const bool is_first = block == 0 || pieces[own.begin - 1].segment != last.segment;
    const ClassSums<double> above = is_first ? ClassSums<double>{} : pieces[own.begin - 1].ranks;
    const double rows = (last.ranks - above).of(is_positive);

    std::array<double, 3> powers{};
    for (i64 piece = own.begin; weighted && piece < own.end; ++piece) {
      BM_FOR_LANES(power, 3) powers[power] += pieces[piece].powers[power].of(is_positive);
    }
    const auto [total, squares, cubes] = weighted ? powers : std::array{rows, rows, rows};
    // Simple weights often need a whole number of units, and rounding must not take one away.
    const double typical = cubes > 0 ? cubes / squares : 1;
    const double units = max(min(std::floor(squares / typical / typical * (1 + 1e-9)), rows), 1.0);
    const double each = squares > 0 ? std::sqrt(squares / units) : total;
    // The key is the rank of the entry's first row, as it is for a collapsed entry.
    key[entry] = static_cast<i64>((is_positive ? above : last.ranks).positives + above.negatives);
    size[entry] = static_cast<i64>(units);
    weight[entry] = each;
    undrawn[entry] = each > 0 ? max(total / each - units, 0.0) : 0;
    score[entry] = last.lowest_score;
    positive[entry] = is_positive ? 1 : 0;
    const ClassSums<double> others = last.ranks - above - last.last_group;
    was_tied[entry] = others.positives + others.negatives == 0 ? 1 : 0;
  }
};

template <class Exec>
RankBlocks join_blocks(Exec& exec, const Array<BlockPiece>& pieces, i64 segments, bool weighted) {
  const BlockPiece* piece = pieces.data();
  const Array<i64> ends = indices_where(exec, pieces.size(),
                                        [=] BM_LAMBDA(i64 slot) { return piece[slot].ends_block; });
  const i64* last_piece = ends.data();
  const i64 size = 2 * ends.size();

  Memory& memory = exec.memory();
  RankBlocks blocks{{}, {memory, size}, {memory, size}};
  blocks.ranking.was_tied = {memory, size};
  Entries& entries = blocks.ranking.sorted;
  entries.key = {memory, size};
  entries.size = {memory, size};
  entries.weight = {memory, size};
  entries.undrawn = {memory, size};
  exec.for_each(size,
                JoinPieces{piece, last_piece, weighted, entries.key.data(), entries.size.data(),
                           entries.weight.data(), entries.undrawn.data(), blocks.scores.data(),
                           blocks.positive.data(), blocks.ranking.was_tied.data()});
  // Positives and negatives alternate, and each negative ends a tie group.
  entries.marks = filled(exec, words_for(size), MarkWord{0x55555555U, 0xAAAAAAAAU});
  entries.offsets = segment_offsets(exec, size, segments, [=] BM_LAMBDA(i64 entry) {
    return piece[last_piece[entry / 2]].segment;
  });
  blocks.ranking.request.items = {.scores = view_of(blocks.scores),
                                  .positive = blocks.positive.data()};
  return blocks;
}

}  // namespace bulkmetrics::kernels
