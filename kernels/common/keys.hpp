// Sort keys that use as few bits as the data allows.
#pragma once

#include <bit>
#include <cmath>

#include "kernels/common/view.hpp"

namespace bulkmetrics::kernels {

/// Holds a segment beside any code.
__extension__ using WideKey = unsigned __int128;

/// What one pass over an array learns about its ordinals.
template <class Ordinal>
struct Extent {
  Ordinal low = ~Ordinal{0};
  Ordinal high = 0;
  Ordinal gap = ~Ordinal{0};  // Unused ordinals between zero and the nearest other value.
  Ordinal bits = 0;           // Union of the bits of every distance from zero.

  BM_INLINE static Extent of(Ordinal ordinal, Ordinal zero) {
    const Ordinal distance = ordinal < zero ? zero - ordinal : ordinal - zero;
    return {ordinal, ordinal, static_cast<Ordinal>(distance - 1), distance};
  }

  BM_INLINE friend Extent operator+(const Extent& a, const Extent& b) {
    return {min(a.low, b.low), max(a.high, b.high), min(a.gap, b.gap), a.bits | b.bits};
  }
};

/// The range of a non-empty array.
struct ColumnStats {
  Extent<u64> extent;
  DataType type = DataType::Float64;

  double min() const { return number_of(extent.low, type); }
  double max() const { return number_of(extent.high, type); }
  bool has_nan() const { return std::isnan(min()) || std::isnan(max()); }

  /// Low bits that are 0 in every value's distance from zero.
  int unused_bits() const { return extent.bits == 0 ? 0 : std::countr_zero(extent.bits); }

  bool is_zeros_and_ones() const {
    const bool all_zero = extent.bits == 0;
    const u64 nearest = ordinal_of_zero(type) + extent.gap + 1;
    return all_zero || (min() >= 0 && max() == 1 && nearest == extent.high);
  }
};

/// Maps the ordinals of one array to codes that count down from its largest value.
///
/// It leaves out the low bits that no value uses and the ordinals between zero and its nearest
/// neighbours. That second step frees a bit for the label even in float32 logits, whose raw
/// ordinals span all 32.
class Coder {
 public:
  Coder() = default;

  explicit Coder(const ColumnStats& stats)
      : zero_(ordinal_of_zero(stats.type)),
        nearest_(stats.extent.gap + 1),
        shift_(stats.unused_bits()),
        top_(squeeze(stats.extent.high)),
        last_(top_ - squeeze(stats.extent.low)),
        first_negative_(stats.extent.high < zero_ ? 0 : top_) {}

  int bits() const { return bits_for(last_); }

  template <class Ordinal>
  BM_INLINE Ordinal encode(Ordinal ordinal) const {
    return static_cast<Ordinal>(top_) - squeeze(ordinal);
  }

  template <class Ordinal>
  BM_INLINE Ordinal decode(Ordinal code) const {
    const auto top = static_cast<Ordinal>(top_);
    const auto zero = static_cast<Ordinal>(zero_);
    const bool negative = code >= static_cast<Ordinal>(first_negative_);
    const Ordinal steps = negative ? code - top : top - code;
    const Ordinal distance =
        steps == 0 ? 0 : ((steps - 1) << shift_) + static_cast<Ordinal>(nearest_);
    return negative ? zero - distance : zero + distance;
  }

 private:
  // Signed steps from zero, in wrapping arithmetic.
  template <class Ordinal>
  BM_INLINE Ordinal squeeze(Ordinal ordinal) const {
    const auto zero = static_cast<Ordinal>(zero_);
    const Ordinal distance = ordinal < zero ? zero - ordinal : ordinal - zero;
    const Ordinal steps =
        distance == 0 ? 0 : ((distance - static_cast<Ordinal>(nearest_)) >> shift_) + 1;
    return ordinal < zero ? Ordinal{0} - steps : steps;
  }

  u64 zero_ = 0;
  u64 nearest_ = 0;
  int shift_ = 0;
  u64 top_ = 0;
  u64 last_ = 0;
  u64 first_negative_ =
      0;  // The code of zero, which has either sign, or of the highest value below it.
};

}  // namespace bulkmetrics::kernels
