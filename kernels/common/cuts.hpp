// Where a ranking is cut into blocks. The cuts lie at fixed ranks of each class, so they do not
// depend on the back end or on how the ranking is stored. They are closest near the two ends of a
// class, where single rows move the metrics most.
#pragma once

#include <cmath>

#include "kernels/common/roc_tally.hpp"

namespace bulkmetrics::kernels {

enum class Resolution : u8 {
  Coarse,  // For areas and bands. A block holds at most 1/16 of the rows to the nearer end of its
           // class.
  Fine,    // For single points of a curve. It holds 1/16 of the square root of those rows.
};

/// The number of cuts within this many rows of an end. The first rows have one each.
BM_INLINE i64 cuts_within(double rows, Resolution resolution) {
  if (resolution == Resolution::Fine)
    return static_cast<i64>(rows <= 256 ? rows : 32 * std::sqrt(rows) - 256);
  // The exponent and first four bits of a float64 count sixteen steps for each doubling.
  const auto steps = [](double number) { return std::bit_cast<i64>(number) >> 48; };
  return rows <= 16 ? static_cast<i64>(rows) : 16 + steps(rows) - steps(16.0);
}

/// The number of cuts that the first `rank` rows of a class reach. The last row reaches one.
BM_INLINE i64 cuts_reached(double rank, double total, Resolution resolution) {
  const double half = std::floor(total / 2);
  if (rank <= half) return cuts_within(rank, resolution);
  return cuts_within(half, resolution) + cuts_within(total - half - 1, resolution) -
         cuts_within(total - rank - 1, resolution);
}

BM_INLINE i64 cuts_reached(ClassSums<double> ranks, ClassSums<double> totals,
                           Resolution resolution) {
  return cuts_reached(ranks.positives, totals.positives, resolution) +
         cuts_reached(ranks.negatives, totals.negatives, resolution);
}

}  // namespace bulkmetrics::kernels
