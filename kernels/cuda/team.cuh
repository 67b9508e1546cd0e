// A warp as the team of common/team.hpp.
#pragma once

#include "kernels/common/team.hpp"

namespace bulkmetrics::kernels {

constexpr unsigned kWholeWarp = 0xffffffffU;

struct WarpTeam {
  static constexpr int kSize = kWarp;

  __device__ static int member() { return threadIdx.x % kWarp; }
  __device__ static u32 ballot(bool vote) { return __ballot_sync(kWholeWarp, vote); }
  __device__ static u32 peers(u64 key) { return __match_any_sync(kWholeWarp, key); }
  __device__ static void sync() { __syncwarp(); }

  template <class T, class Op>
  __device__ static T combine(T own, Op op) {
#if __CUDA_ARCH__ >= 800
    if constexpr (std::is_same_v<T, u32>) {
      static_assert(std::is_same_v<Op, Plus> || std::is_same_v<Op, Maximum>);
      return std::is_same_v<Op, Plus> ? __reduce_add_sync(kWholeWarp, own)
                                      : __reduce_max_sync(kWholeWarp, own);
    } else
#endif
    {
#pragma unroll
      for (int step = kWarp / 2; step > 0; step /= 2)
        own = op(own, __shfl_xor_sync(kWholeWarp, own, step));
      return own;
    }
  }

  __device__ static double from(int other, double own) {
    return __shfl_sync(kWholeWarp, own, other);
  }

  /// The sum over this member and those before it.
  __device__ static double running_sum(double own) {
#pragma unroll
    for (int step = 1; step < kWarp; step *= 2) {
      const double earlier = __shfl_up_sync(kWholeWarp, own, step);
      if (member() >= step) own += earlier;
    }
    return own;
  }

  template <class F, class Op>
  __device__ static double fold(i64 size, double identity, const F& f, Op op) {
    double own = identity;
#pragma unroll 4
#include <type_traits>
    for (i64 index = member(); index < size; index += kWarp) own = op(own, f(index));
    return combine(own, op);
  }
};

}  // namespace bulkmetrics::kernels
