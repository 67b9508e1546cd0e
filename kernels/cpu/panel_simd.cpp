// Compiled once for each instruction set, with BM_MULTIPLY naming the result. It may fuse
// multiplications and additions, since all of its products are exact.
#include "kernels/cpu/panel.hpp"

namespace bulkmetrics::kernels {
namespace {

#if defined(__AVX512F__)
constexpr i64 kWidth = 8;
#elif defined(__AVX2__)
constexpr i64 kWidth = 4;
#else
constexpr i64 kWidth = 2;
#endif

// These two have 32 vector registers, and the others 16.
#if defined(__AVX512F__) || defined(__aarch64__)
constexpr i64 kVectors = 4;
#else
constexpr i64 kVectors = 2;
#endif

constexpr i64 kLanes = kVectors * kWidth;
using Vector = double __attribute__((vector_size(kWidth * sizeof(double)), may_alias));

void multiply_strip(const double* strip, const Vector* counts, i64 buckets, double* products) {
  Vector sums[kStripColumns][kVectors] = {};
  for (i64 bucket = 0; bucket < buckets; ++bucket, strip += kStripColumns, counts += kVectors) {
    BM_UNROLL for (i64 column = 0; column < kStripColumns; ++column) {
      BM_UNROLL for (i64 vector = 0; vector < kVectors; ++vector) {
        sums[column][vector] += strip[column] * counts[vector];
      }
    }
  }
  BM_UNROLL for (i64 column = 0; column < kStripColumns; ++column) {
    auto* target = reinterpret_cast<Vector*>(products + column * kPanelLanes);
    BM_UNROLL for (i64 vector = 0; vector < kVectors; ++vector) target[vector] =
        sums[column][vector];
  }
}

}  // namespace

void BM_MULTIPLY(const Panel& panel) {
  const i64 buckets = panel.buckets;
  for (i64 first = 0; first < kPanelLanes; first += kLanes) {
    for (i64 bucket = 0; bucket < buckets; ++bucket) {
      const u8* __restrict counts = panel.counts + bucket * kPanelLanes + first;
      double* __restrict widened = panel.scratch + bucket * kLanes;
      _Pragma("GCC unroll 1") for (i64 lane = 0; lane < kLanes; ++lane) widened[lane] =
          counts[lane];
    }
    for (i64 strip = 0; strip < panel.strip_count; ++strip) {
      multiply_strip(panel.strips + strip * buckets * kStripColumns,
                     reinterpret_cast<const Vector*>(panel.scratch), buckets,
                     panel.products + strip * kStripColumns * kPanelLanes + first);
    }
  }
}

}  // namespace bulkmetrics::kernels
