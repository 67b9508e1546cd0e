// Ids of clusters: whole numbers that a double holds exactly, and that depend on a cluster's value
// alone. Any other value gets a hash of its text.
#pragma once

#include <cmath>

#include "kernels/common/philox.hpp"
#include "kernels/common/view.hpp"

namespace bulkmetrics::kernels {

constexpr double kLargestId = 0x1p53 - 1;

BM_INLINE bool is_id(double number) {
  return std::abs(number) <= kLargestId && number == std::floor(number);
}

/// FNV-1a, whose last letters Philox spreads over all bits.
class TextHash {
 public:
  BM_INLINE void add(u8 letter) { hash_ = (hash_ ^ letter) * 0x100000001B3ULL; }

  BM_INLINE i64 id() const {
    const auto words = philox(0, hash_, 0, 0);
    return static_cast<i64>((u64{words[0]} << 32 | words[1]) >> 11);
  }

 private:
  u64 hash_ = 0xCBF29CE484222325ULL;
};

/// The id of any integer, or of a floating-point number that is one already.
BM_INLINE i64 id_of_number(u64 ordinal, DataType type) {
  if (const double number = number_of(ordinal, type); is_id(number))
    return static_cast<i64>(number);
  const u64 zero = ordinal_of_zero(type);
  const u64 magnitude = ordinal < zero ? zero - ordinal : ordinal - zero;
  TextHash hash;
  if (ordinal < zero) hash.add('-');
  for (u64 place = 10'000'000'000'000'000'000ULL; place > 0; place /= 10) {
    if (place <= magnitude) hash.add(static_cast<u8>('0' + magnitude / place % 10));
  }
  return hash.id();
}

}  // namespace bulkmetrics::kernels
