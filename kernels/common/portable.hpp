// What lets one source compile as host code and as CUDA device code.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>

#ifdef __CUDACC__
#define BM_INLINE __host__ __device__ __forceinline__
#define BM_LAMBDA __device__
#else
// Forced, so that the body is compiled for the instruction set of the loop that calls it.
#define BM_INLINE [[gnu::always_inline]] inline
#define BM_LAMBDA
#endif

// A loop over resamples. It unrolls into registers on the device and vectorises on the host.
#ifdef __CUDA_ARCH__
#define BM_UNROLL _Pragma("unroll")
#define BM_FOR_LANES(lane, lanes) BM_UNROLL for (int lane = 0; lane < (lanes); ++lane)
#else
#ifdef __CUDACC__
#define BM_UNROLL
#else
#define BM_UNROLL _Pragma("GCC unroll 16")
#endif
#define BM_FOR_LANES(lane, lanes) for (int lane = 0; lane < (lanes); ++lane)  // NOLINT
#endif

namespace bulkmetrics::kernels {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i32 = std::int32_t;
using i64 = std::int64_t;

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// By value, unlike std::min and std::max, whose references get in the vectoriser's way.
template <class T>
BM_INLINE constexpr T min(T a, T b) {
  return b < a ? b : a;
}

template <class T>
BM_INLINE constexpr T max(T a, T b) {
  return a < b ? b : a;
}

template <class T>
BM_INLINE constexpr T clamped(T value, T low, T high) {
  return min(max(value, low), high);
}

BM_INLINE constexpr i64 divide_up(i64 a, i64 b) { return (a + b - 1) / b; }

constexpr int bits_for(u64 largest) { return 64 - std::countl_zero(largest); }

BM_INLINE int count_ones(u32 word) {
#ifdef __CUDA_ARCH__
  return __popc(word);
#else
  return std::popcount(word);
#endif
}

/// Position of the highest set bit; `word` is not 0.
BM_INLINE int highest_one(u32 word) {
#ifdef __CUDA_ARCH__
  return 31 - __clz(word);
#else
  return 31 - std::countl_zero(word);
#endif
}

BM_INLINE int lowest_one(u32 word) { return highest_one(word & (0U - word)); }

BM_INLINE void atomic_add(i64& target, i64 amount) {
#ifdef __CUDA_ARCH__
  atomicAdd(reinterpret_cast<unsigned long long*>(&target), amount);
#else
  __atomic_fetch_add(&target, amount, __ATOMIC_RELAXED);
#endif
}

BM_INLINE void atomic_or(u32& target, u32 bits) {
#ifdef __CUDA_ARCH__
  atomicOr(&target, bits);
#else
  __atomic_fetch_or(&target, bits, __ATOMIC_RELAXED);
#endif
}

/// A GPU hides the wait for memory with other warps, and needs no hint.
BM_INLINE void prefetch([[maybe_unused]] const void* address) {
#ifndef __CUDA_ARCH__
  __builtin_prefetch(address);
#endif
}

/// The first index in [begin, end) at which `before` is false; it is true up to there.
template <class Predicate>
BM_INLINE i64 partition_index(i64 begin, i64 end, const Predicate& before) {
  while (begin < end) {
    const i64 middle = begin + (end - begin) / 2;
    if (before(middle)) {
      begin = middle + 1;
    } else {
      end = middle;
    }
  }
  return begin;
}

/// The same, for an index that is likely to lie near `guess`, which is within [begin, end].
template <class Predicate>
BM_INLINE i64 partition_index_near(i64 guess, i64 begin, i64 end, const Predicate& before) {
  i64 reach = 1;
  while ((guess - reach >= begin && !before(guess - reach)) ||
         (guess + reach < end && before(guess + reach)))
    reach *= 8;
  return partition_index(max(guess - reach, begin), min(guess + reach, end), before);
}

/// Where the `part`th of `parts` equal parts starts, roughly.
BM_INLINE i64 even_share(i64 size, i64 part, i64 parts) {
  return static_cast<i64>(static_cast<double>(size) * static_cast<double>(part) /
                          static_cast<double>(parts));
}

/// A half-open run of indices.
struct Range {
  i64 begin = 0;
  i64 end = 0;

  BM_INLINE i64 size() const { return end - begin; }
  /// The range that results when each index stands for `factor` finer ones.
  BM_INLINE Range times(i64 factor) const { return {begin * factor, end * factor}; }
};

}  // namespace bulkmetrics::kernels
