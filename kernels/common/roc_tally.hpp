// The tally of a stretch of a ranking, and how two neighbouring stretches merge.
#pragma once

#include <type_traits>

#include "kernels/common/portable.hpp"

namespace bulkmetrics::kernels {

/// Below this many rows, unweighted sums are exact in 32 bits and areas in 64, with room for a
/// resample twice the size. Larger and weighted data is summed in doubles.
constexpr i64 kIntegerRows = i64{1} << 31;

template <class Sum>
using AreaOf = std::conditional_t<std::is_integral_v<Sum>, u64, double>;

template <class Sum>
struct ClassSums {
  Sum positives = 0;
  Sum negatives = 0;

  BM_INLINE friend ClassSums operator+(ClassSums a, ClassSums b) {
    return {a.positives + b.positives, a.negatives + b.negatives};
  }
  BM_INLINE friend ClassSums operator-(ClassSums a, ClassSums b) {
    return {a.positives - b.positives, a.negatives - b.negatives};
  }

  BM_INLINE Sum of(bool positive) const { return positive ? positives : negatives; }
};

/// Twice the ROC area that one group of tied scores adds, below `above` positives. Doubling keeps
/// a tie's half credit an integer.
template <class Sum>
BM_INLINE AreaOf<Sum> twice_area_of(Sum above, Sum positives, Sum negatives) {
  return AreaOf<Sum>{negatives} * (AreaOf<Sum>{above} + above + positives);
}

/// A stretch made of whole tie groups.
template <class Sum>
struct Swept {
  ClassSums<Sum> sums;
  AreaOf<Sum> twice_area = 0;

  BM_INLINE static Swept group(ClassSums<Sum> tied) {
    return {tied, twice_area_of<Sum>(0, tied.positives, tied.negatives)};
  }

  /// `a`, then `b` at lower scores.
  BM_INLINE friend Swept operator+(const Swept& a, const Swept& b) {
    return {a.sums + b.sums, a.twice_area + b.twice_area +
                                 twice_area_of<Sum>(a.sums.positives, 0, b.sums.negatives)};
  }
};

/// Any stretch. Its first and last tie groups may go on in the neighbours, so they stay apart.
template <class Sum>
struct RocTally {
  ClassSums<Sum> head;  // Up to the first end of a group; everything if no group ends.
  Swept<Sum> body;
  ClassSums<Sum> tail;  // After the last end of a group.
  bool ends_a_group = false;

  /// The finished groups, for a stretch that starts its segment.
  BM_INLINE Swept<Sum> closed() const {
    return ends_a_group ? Swept<Sum>::group(head) + body : Swept<Sum>{};
  }

  BM_INLINE ClassSums<Sum> open() const { return ends_a_group ? tail : head; }

  BM_INLINE friend RocTally operator+(const RocTally& a, const RocTally& b) {
    if (!a.ends_a_group) return {a.head + b.head, b.body, b.tail, b.ends_a_group};
    if (!b.ends_a_group) return {a.head, a.body, a.tail + b.head, true};
    return {a.head, a.body + Swept<Sum>::group(a.tail + b.head) + b.body, b.tail, true};
  }
};

BM_INLINE ClassSums<double> widen(ClassSums<u32> sums) {
  return {static_cast<double>(sums.positives), static_cast<double>(sums.negatives)};
}

BM_INLINE RocTally<double> widen(const RocTally<u32>& tally) {
  return {widen(tally.head),
          {widen(tally.body.sums), static_cast<double>(tally.body.twice_area)},
          widen(tally.tail),
          tally.ends_a_group};
}

}  // namespace bulkmetrics::kernels
