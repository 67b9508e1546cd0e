// Checking that rank blocks are fine enough. They are cut by rows, so weights that crowd into a
// narrow range of scores can fall into a few blocks, which then hide how those rows are ordered.
#pragma once

#include "kernels/stages/executor.hpp"

namespace bulkmetrics::kernels {

struct CheckBlocks {
  Units units;
  const u8* was_tied;
  const i64* offsets;
  Resolution resolution;
  u8* passed;

  /// The entries of a segment are those of a block's positives and negatives in turn.
  BM_INLINE double weight(i64 entry) const {
    return units.weight[entry] * (static_cast<double>(units.size[entry]) + units.undrawn[entry]);
  }
  BM_INLINE double variance(i64 entry) const {
    return units.weight[entry] * units.weight[entry] * static_cast<double>(units.size[entry]);
  }

  /// The sum of `f` over every other entry from `first`.
  template <class Team, class F>
  BM_INLINE static double over_class(i64 first, i64 blocks, const F& f) {
    return Team::fold(
        blocks, 0, [&](i64 block) { return f(first + 2 * block); }, Plus{});
  }

  /// A point of a curve moves in steps of a block, which must be small beside its standard error.
  template <class Team>
  BM_INLINE bool has_small_steps(i64 first, i64 blocks) const {
    const double total = over_class<Team>(first, blocks, [&](i64 own) { return variance(own); });
    const double steps = over_class<Team>(first, blocks, [&](i64 own) {
      return was_tied[own] != 0 ? 0 : variance(own) * (weight(own) * weight(own) - variance(own));
    });
    return steps <= total * total / 256;
  }

  /// Compares DeLong's variance of the ROC area with the part of it that lay within the blocks.
  template <class Team>
  BM_INLINE bool keeps_variance(i64 first, i64 blocks) const {
    const auto weight_of = [&](i64 own) { return weight(own); };
    const ClassSums<double> total{over_class<Team>(first, blocks, weight_of),
                                  over_class<Team>(first + 1, blocks, weight_of)};
    // A row's placement is the share of the other class above it, and these are sums over the rows.
    ClassSums<double> above, mean, variances, placements, squares;
    double lost = 0;
    for (i64 entry = first; entry < first + 2 * blocks; entry += 2) {
      const double positives = weight(entry) / total.positives;
      const double negatives = weight(entry + 1) / total.negatives;
      const double of_positives = variance(entry) / total.positives / total.positives;
      const double of_negatives = variance(entry + 1) / total.negatives / total.negatives;
      const ClassSums<double> at{above.negatives + negatives / 2, above.positives + positives / 2};
      const auto times = [&](ClassSums<double> sums) {
        return ClassSums<double>{sums.positives * at.positives, sums.negatives * at.negatives};
      };
      above = above + ClassSums<double>{positives, negatives};
      mean = mean + times({positives, negatives});
      variances = variances + ClassSums<double>{of_positives, of_negatives};
      placements = placements + times({of_positives, of_negatives});
      squares = squares + times(times({of_positives, of_negatives}));
      if (was_tied[entry] == 0)
        lost += (of_positives * negatives * negatives + of_negatives * positives * positives) / 12;
    }
    const auto kept = [&](bool positive) {
      const double centre = mean.of(positive);
      return squares.of(positive) - 2 * centre * placements.of(positive) +
             centre * centre * variances.of(positive);
    };
    return lost == 0 || lost <= 0.01 * (kept(true) + kept(false));
  }

  template <class Team>
  BM_INLINE void operator()(i64 segment, Team team) const {
    const i64 first = offsets[segment];
    const i64 blocks = (offsets[segment + 1] - first) / 2;
    const bool is_fine_enough =
        resolution == Resolution::Coarse
            ? keeps_variance<Team>(first, blocks)
            : has_small_steps<Team>(first, blocks) && has_small_steps<Team>(first + 1, blocks);
    if (team.member() == 0) passed[segment] = is_fine_enough ? 1 : 0;
  }
};

template <class Exec>
Flags check_blocks(Exec& exec, const RankBlocks& blocks, Resolution resolution) {
  const Entries& entries = blocks.ranking.sorted;
  const Array<u8> passed(exec.memory(), entries.offsets.segments());
  exec.for_each_team(passed.size(),
                     CheckBlocks{entries.units(), blocks.ranking.was_tied.data(),
                                 entries.offsets.starts.data(), resolution, passed.data()},
                     1 + entries.offsets.entries.size() / passed.size());
  return passed.to_host();
}

}  // namespace bulkmetrics::kernels
