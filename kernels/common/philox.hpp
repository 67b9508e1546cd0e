// Philox4x32-10, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3".
#pragma once

#include <array>

#include "common/portable.hpp"

namespace bulkmetrics::kernels {

/// The ten rounds on any word type. `Words::multiply(word, constant)` gives the high and low
/// halves of the product, which is all that differs between a scalar and a SIMD register.
template <class Words, class Word>
BM_INLINE void philox_rounds(u64 seed, Word& a, Word& b, Word& c, Word& d) {
  auto key0 = static_cast<u32>(seed);
  auto key1 = static_cast<u32>(seed >> 32);
  BM_UNROLL
  for (int round = 0; round < 10; ++round) {
    const auto first = Words::multiply(a, 0xD2511F53U);
    const auto second = Words::multiply(c, 0xCD9E8D57U);
    a = second.high ^ b ^ key0;
    b = second.low;
    c = first.high ^ d ^ key1;
    d = first.low;
    key0 += 0x9E3779B9U;
    key1 += 0xBB67AE85U;
  }
}

struct ScalarWords {
  struct Product {
    u32 high;
    u32 low;
  };

  BM_INLINE static Product multiply(u32 word, u32 constant) {
    const u64 product = u64{word} * constant;
    return {static_cast<u32>(product >> 32), static_cast<u32>(product)};
  }
};

/// 128 random bits that depend on the arguments alone. The seed is Philox's key and the rest is
/// its counter, so two seeds give unrelated bits.
BM_INLINE std::array<u32, 4> philox(u64 seed, u64 key, u32 block, u32 stream) {
  auto a = static_cast<u32>(key);
  auto c = static_cast<u32>(key >> 32);
  // `block` alone differs between the resamples of an entry. In second place it first meets a
  // multiplier in round two, so the first round is shared.
  philox_rounds<ScalarWords>(seed, a, block, c, stream);
  return {a, block, c, stream};
}

}  // namespace bulkmetrics::kernels
