// A team is the threads that work on one task together: a warp on the GPU (cuda/team.cuh), and one
// thread on the CPU. Every member calls each function, and gets the same answer.
#pragma once

#include "kernels/common/portable.hpp"

namespace bulkmetrics::kernels {

constexpr int kWarp = 32;

struct Plus {
  template <class T>
  BM_INLINE T operator()(const T& a, const T& b) const {
    return a + b;
  }
};

/// For running totals that may pass the range of their type.
struct WrappingPlus {
  BM_INLINE i64 operator()(i64 a, i64 b) const {
    return static_cast<i64>(static_cast<u64>(a) + static_cast<u64>(b));
  }
};

struct Maximum {
  template <class T>
  BM_INLINE T operator()(T a, T b) const {
    return max(a, b);
  }
};

struct Minimum {
  template <class T>
  BM_INLINE T operator()(T a, T b) const {
    return min(a, b);
  }
};

struct SoloTeam {
  static constexpr int kSize = 1;

  BM_INLINE static int member() { return 0; }
  /// A bit for each member that passes true.
  BM_INLINE static u32 ballot(bool vote) { return vote ? 1 : 0; }
  /// A bit for each member that passes the same key.
  BM_INLINE static u32 peers(u64 /*key*/) { return 1; }
  /// Combines the members' values.
  template <class T, class Op>
  BM_INLINE static T combine(T value, Op /*op*/) {
    return value;
  }
  /// Makes the members' earlier stores visible to each other.
  BM_INLINE static void sync() {}

  /// Combines `identity` and f(0) to f(size - 1) in the order that a warp does, so that both back
  /// ends round alike. That order also vectorises.
  template <class F, class Op>
  BM_INLINE static double fold(i64 size, double identity, const F& f, Op op) {
    double partial[kWarp];
    BM_FOR_LANES(lane, kWarp) partial[lane] = identity;
    i64 first = 0;
    for (; first + kWarp <= size; first += kWarp) {
      BM_FOR_LANES(lane, kWarp) partial[lane] = op(partial[lane], f(first + lane));
    }
    for (int lane = 0; first + lane < size; ++lane)
      partial[lane] = op(partial[lane], f(first + lane));
    BM_UNROLL for (int step = kWarp / 2; step > 0; step /= 2) {
      BM_FOR_LANES(lane, step) partial[lane] = op(partial[lane], partial[lane + step]);
    }
    return partial[0];
  }
};

}  // namespace bulkmetrics::kernels
