// Joins the blocks of a ranking that lie so far from its best threshold that no resample chooses
// them.
#pragma once

#include <cmath>
#include <vector>

#include "kernels/stages/executor.hpp"

namespace bulkmetrics::kernels {

template <class Exec>
void focus_blocks(Exec& exec, const Array<BlockPiece>& pieces,
                  const std::vector<Focus>& of_segment) {
  // A resample makes up this many standard errors of a loss less than once in a billion times.
  constexpr double kErrors = 6;
  const Array<Focus> uploaded(exec.memory(), of_segment);
  const Focus* focuses = uploaded.data();
  BlockPiece* all = pieces.data();
  exec.for_each(pieces.size(), [=] BM_LAMBDA(i64 slot) {
    BlockPiece& piece = all[slot];
    if (!piece.ends_block) return;
    const Focus focus = focuses[piece.segment];
    const ClassSums<double> between = piece.ranks - focus.best;
    const double gained = focus.worth.positives * between.positives;
    const double lost = focus.worth.negatives * between.negatives;
    const double variance =
        focus.worth.positives * std::abs(gained) + focus.worth.negatives * std::abs(lost);
    const double rank = piece.ranks.positives + piece.ranks.negatives;
    piece.ends_block = lost - gained <= kErrors * std::sqrt(variance) || rank == focus.rows ||
                       std::abs(rank - focus.other_rank) <= std::sqrt(focus.rows);
  });
}

}  // namespace bulkmetrics::kernels
