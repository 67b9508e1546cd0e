// Compiled once for each instruction set, with BM_SOURCE naming the result. Everything else here
// has internal linkage or is always inlined, so no wider instruction can leak into shared code.
#include "kernels/common/philox.hpp"
#include "kernels/common/poisson.hpp"
#include "kernels/cpu/source.hpp"

#ifdef __AVX2__
#include <immintrin.h>
#endif

namespace bulkmetrics::kernels {
namespace {

constexpr u32 kSingleMask = kSingleColumns - 1;

#ifdef __AVX2__

// A register of Philox words, each in the low half of a 64-bit lane, where one instruction
// multiplies them. The high halves hold leftovers that nothing reads.
#ifdef __AVX512BW__

using Bits = __m512i;
using Wide = u64 __attribute__((vector_size(64)));
constexpr Wide kBlockOrder = {0, 4, 1, 5, 2, 6, 3, 7};

BM_INLINE Wide multiply_low_halves(Wide a, Wide b) {
  return Wide(_mm512_mul_epu32(Bits(a), Bits(b)));
}

BM_INLINE Bits join(Wide low, Wide high) {
  return _mm512_mask_shuffle_epi32(Bits(low), 0xAAAA, Bits(high), _MM_PERM_CCAA);
}

BM_INLINE void interleave(Bits a, Bits b, Bits* out) {
  out[0] = _mm512_unpacklo_epi64(a, b);
  out[1] = _mm512_unpackhi_epi64(a, b);
}

class SingleTable {
 public:
  BM_INLINE explicit SingleTable(const u32* entries)
      : entries_(_mm512_broadcast_i64x4(_mm512_cvtepi32_epi16(_mm512_loadu_si512(entries)))) {}

  BM_INLINE void store_counts(const Bits* words, i32* counts) const {
    store_counts(words[0], counts);
    store_counts(words[1], counts + 32);
  }

 private:
  BM_INLINE void store_counts(Bits words, i32* counts) const {
    const Bits outcomes = _mm512_min_epu16(words, _mm512_permutexvar_epi16(words, entries_)) &
                          _mm512_set1_epi16(kSingleMask);
    _mm512_storeu_si512(counts, _mm512_cvtepu16_epi32(_mm512_castsi512_si256(outcomes)));
    _mm512_storeu_si512(counts + 16, _mm512_cvtepu16_epi32(_mm512_extracti64x4_epi64(outcomes, 1)));
  }

  Bits entries_;
};

BM_INLINE void add_outcomes(Bits words, const u32* entries, u32 mask, i32* counts) {
  const auto pick = [&](const u32* from) {
    return _mm512_permutex2var_epi32(_mm512_loadu_si512(from), words,
                                     _mm512_loadu_si512(from + 16));
  };
  const Bits masks = _mm512_set1_epi32(static_cast<int>(mask));
  Bits found;  // Small tables are read by permutes, which cost far less than a gather.
  if (mask == 31) {
    found = pick(entries);
  } else if (mask == 63) {
    found = _mm512_mask_blend_epi32(_mm512_test_epi32_mask(words, _mm512_set1_epi32(32)),
                                    pick(entries), pick(entries + 32));
  } else {
    found = _mm512_i32gather_epi32(words & masks, entries, 4);
  }
  const Bits outcomes = _mm512_min_epu32(words, found) & masks;
  _mm512_storeu_si512(counts, _mm512_add_epi32(_mm512_loadu_si512(counts), outcomes));
}

#else

using Bits = __m256i;
using Wide = u64 __attribute__((vector_size(32)));
constexpr Wide kBlockOrder = {0, 2, 1, 3};

BM_INLINE Bits load(const void* from) { return _mm256_loadu_si256(static_cast<const Bits*>(from)); }
BM_INLINE void store(void* to, Bits bits) { _mm256_storeu_si256(static_cast<Bits*>(to), bits); }

BM_INLINE Wide multiply_low_halves(Wide a, Wide b) {
  return Wide(_mm256_mul_epu32(Bits(a), Bits(b)));
}

BM_INLINE Bits join(Wide low, Wide high) {
  return _mm256_blend_epi32(Bits(low), Bits(high << 32), 0xAA);
}

BM_INLINE void interleave(Bits a, Bits b, Bits* out) {
  out[0] = _mm256_unpacklo_epi64(a, b);
  out[1] = _mm256_unpackhi_epi64(a, b);
}

/// A byte shuffle reaches 16 bytes, so the entries' low and high bytes are looked up apart.
class SingleTable {
 public:
  BM_INLINE explicit SingleTable(const u32* entries) {
    const Bits words =
        _mm256_permute4x64_epi64(_mm256_packus_epi32(load(entries), load(entries + 8)), 0xD8);
    const Bits bytes =
        _mm256_packus_epi16(words & _mm256_set1_epi16(0xff), _mm256_srli_epi16(words, 8));
    low_ = _mm256_permute4x64_epi64(bytes, 0x88);
    high_ = _mm256_permute4x64_epi64(bytes, 0xDD);
  }

  BM_INLINE void store_counts(const Bits* words, i32* counts) const {
    const Bits masks = _mm256_set1_epi16(kSingleMask);
    const Bits columns = _mm256_packus_epi16(words[0] & masks, words[1] & masks);
    const Bits low = _mm256_shuffle_epi8(low_, columns);
    const Bits high = _mm256_shuffle_epi8(high_, columns);
    const Bits found[2] = {_mm256_unpacklo_epi8(low, high), _mm256_unpackhi_epi8(low, high)};
    for (i64 half = 0; half < 2; ++half) {
      const Bits outcomes = _mm256_min_epu16(words[half], found[half]) & masks;
      store(counts + 16 * half, _mm256_cvtepu16_epi32(_mm256_castsi256_si128(outcomes)));
      store(counts + 16 * half + 8, _mm256_cvtepu16_epi32(_mm256_extracti128_si256(outcomes, 1)));
    }
  }

 private:
  Bits low_;
  Bits high_;
};

BM_INLINE void add_outcomes(Bits words, const u32* entries, u32 mask, i32* counts) {
  const Bits masks = _mm256_set1_epi32(static_cast<int>(mask));
  const auto choose = [&](Bits low, Bits high, int bit) {
    return Bits(
        _mm256_blendv_ps(__m256(low), __m256(high), __m256(_mm256_slli_epi32(words, 31 - bit))));
  };
  const auto pick = [&](const u32* from) {
    const auto eight = [&](int at) { return _mm256_permutevar8x32_epi32(load(from + at), words); };
    return choose(choose(eight(0), eight(8), 3), choose(eight(16), eight(24), 3), 4);
  };
  Bits found;
  if (mask == 31) {
    found = pick(entries);
  } else if (mask == 63) {
    found = choose(pick(entries), pick(entries + 32), 5);
  } else {
    found = _mm256_i32gather_epi32(reinterpret_cast<const int*>(entries), words & masks, 4);
  }
  store(counts, _mm256_add_epi32(load(counts), _mm256_min_epu32(words, found) & masks));
}

#endif

constexpr u32 kBlocksPerRegister = sizeof(Wide) / 8;
constexpr int kWordsPerRegister = sizeof(Bits) / 4;

BM_INLINE Wide everywhere(u32 word) {
  using Narrow = u32 __attribute__((vector_size(sizeof(Wide))));
  return Wide(Narrow{} + word);
}

/// Registers side by side. A round is a chain of slow instructions, which others must fill in.
template <u32 kRegisters>
struct Row {
  Wide of[kRegisters];

  template <class F>
  BM_INLINE static Row from(const F& f) {
    Row row;
    BM_UNROLL
    for (u32 at = 0; at < kRegisters; ++at) row.of[at] = f(at);
    return row;
  }

  BM_INLINE static Row all(u32 word) {
    return from([&](u32 /*at*/) { return everywhere(word); });
  }

  BM_INLINE friend Row operator^(const Row& a, const Row& b) {
    return from([&](u32 at) { return a.of[at] ^ b.of[at]; });
  }

  BM_INLINE friend Row operator^(const Row& a, u32 key) { return a ^ all(key); }

  BM_INLINE static Halves<Row> multiply(const Row& words, u32 constant) {
    const Row wide =
        from([&](u32 at) { return multiply_low_halves(words.of[at], everywhere(constant)); });
    return {wide, from([&](u32 at) { return wide.of[at] >> 32; })};
  }
};

/// Calls `use(two registers of words, index of the first word)` for `kBlocks` Philox blocks in
/// order.
template <u32 kBlocks, class Use>
BM_INLINE void generate(const RoundKeys& seed, u64 key, u32 block, u32 stream, const Use& use) {
  constexpr u32 kRegisters = min<u32>(kBlocks / kBlocksPerRegister, 4);
  using Words = Row<kRegisters>;
  for (u32 done = 0; done < kBlocks; done += kRegisters * kBlocksPerRegister) {
    Words a = Words::all(static_cast<u32>(key));
    Words b =
        Words::from([&](u32 at) { return kBlockOrder + (block + done + at * kBlocksPerRegister); });
    Words c = Words::all(static_cast<u32>(key >> 32));
    Words d = Words::all(stream);
    philox_rounds<Words>(seed, a, b, c, d);
    BM_UNROLL
    for (u32 at = 0; at < kRegisters; ++at) {
      Bits words[2];
      interleave(join(a.of[at], b.of[at]), join(c.of[at], d.of[at]), words);
      use(words, 4 * i64{done + at * kBlocksPerRegister});
    }
  }
}

void draw_single(const RoundKeys& seed, u64 key, u32 block, u32 stream, const u32* entries,
                 i32* counts) {
  const SingleTable table(entries);
  generate<kSourceLanes / 8>(seed, key, block, stream, [&](const Bits* words, i64 at) {
    table.store_counts(words, counts + 2 * at);
  });
}

void add_table(const RoundKeys& seed, u64 key, u32 block, u32 stream, const u32* entries, u32 mask,
               i32* counts) {
  generate<kSourceLanes / 4>(seed, key, block, stream, [&](const Bits* words, i64 at) {
    add_outcomes(words[0], entries, mask, counts + at);
    add_outcomes(words[1], entries, mask, counts + at + kWordsPerRegister);
  });
}

#else  // The baseline: plain loops, which compilers turn into SSE2 or NEON.

template <u32 kBlocks>
BM_INLINE void generate(const RoundKeys& seed, u64 key, u32 block, u32 stream, u32* words) {
  for (u32 done = 0; done < kBlocks; ++done) {
    const auto bits = philox(seed, key, block + done, stream);
    for (u32 word = 0; word < 4; ++word) words[4 * done + word] = bits[word];
  }
}

void draw_single(const RoundKeys& seed, u64 key, u32 block, u32 stream, const u32* entries,
                 i32* counts) {
  u32 words[kSourceLanes / 2];
  generate<kSourceLanes / 8>(seed, key, block, stream, words);
  for (int lane = 0; lane < kSourceLanes; ++lane) {
    const u32 word = words[lane / 2] >> (16 * (lane % 2)) & 0xffffU;
    counts[lane] = static_cast<i32>(alias_outcome(word, entries[word & kSingleMask], kSingleMask));
  }
}

void add_table(const RoundKeys& seed, u64 key, u32 block, u32 stream, const u32* entries, u32 mask,
               i32* counts) {
  u32 words[kSourceLanes];
  generate<kSourceLanes / 4>(seed, key, block, stream, words);
  for (int lane = 0; lane < kSourceLanes; ++lane) {
    counts[lane] += static_cast<i32>(alias_outcome(words[lane], entries[words[lane] & mask], mask));
  }
}

#endif

}  // namespace

const SourceFunctions BM_SOURCE = {draw_single, add_table};

}  // namespace bulkmetrics::kernels
