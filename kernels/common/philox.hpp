// Philox4x32-10, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3".
#pragma once

#include <array>

#include "kernels/common/portable.hpp"

namespace bulkmetrics::kernels {

template <class Word>
struct Halves {
  Word low;
  Word high;
};

constexpr int kPhiloxRounds = 10;

/// A seed as the keys of all rounds. A sweep reads them as constants, and spends nothing on them.
struct RoundKeys {
  u32 of[kPhiloxRounds][2];

  BM_INLINE RoundKeys(u64 seed = 0) {
    BM_UNROLL
    for (u32 round = 0; round < kPhiloxRounds; ++round) {
      of[round][0] = static_cast<u32>(seed) + round * 0x9E3779B9U;
      of[round][1] = static_cast<u32>(seed >> 32) + round * 0xBB67AE85U;
    }
  }
};

/// The rounds on any word type. `Words::multiply(word, constant)` gives the halves of the product,
/// which is all that differs between a scalar and a SIMD register.
template <class Words, class Word>
BM_INLINE void philox_rounds(const RoundKeys& seed, Word& a, Word& b, Word& c, Word& d) {
  BM_UNROLL
  for (const auto& keys : seed.of) {
    const Halves<Word> first = Words::multiply(a, 0xD2511F53U);
    const Halves<Word> second = Words::multiply(c, 0xCD9E8D57U);
    a = second.high ^ (b ^ keys[0]);
    b = second.low;
    c = first.high ^ (d ^ keys[1]);
    d = first.low;
  }
}

struct ScalarWords {
  BM_INLINE static Halves<u32> multiply(u32 word, u32 constant) {
#ifdef __CUDA_ARCH__
    // From the plain form, nvcc makes a 64-bit product, which costs an addition more.
    Halves<u32> product;
    asm("{ .reg .b64 wide; mul.wide.u32 wide, %2, %3; mov.b64 {%0, %1}, wide; }"
        : "=r"(product.low), "=r"(product.high)
        : "r"(word), "r"(constant));
    return product;
#else
    const u64 wide = u64{word} * constant;
    return {static_cast<u32>(wide), static_cast<u32>(wide >> 32)};
#endif
  }
};

/// 128 random bits that depend on the arguments alone. The seed is Philox's key and the rest is
/// its counter, so two seeds give unrelated bits.
BM_INLINE std::array<u32, 4> philox(const RoundKeys& seed, u64 key, u32 block, u32 stream) {
  auto a = static_cast<u32>(key);
  auto c = static_cast<u32>(key >> 32);
  // `block` alone differs between the resamples of an entry. In second place it first meets a
  // multiplier in round two, so the first round is shared.
  philox_rounds<ScalarWords>(seed, a, block, c, stream);
  return {a, block, c, stream};
}

}  // namespace bulkmetrics::kernels
