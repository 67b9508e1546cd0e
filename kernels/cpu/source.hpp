// Random counts for 128 resamples at a time; the same that `ScalarSource` gives eight at a time.
#pragma once

#include "kernels/common/philox.hpp"
#include "kernels/cpu/isa.hpp"

namespace bulkmetrics::kernels {

constexpr int kSourceLanes = 128;

/// source_simd.cpp is compiled once for each instruction set and defines one of these.
struct SourceFunctions {
  void (*draw_single)(const RoundKeys& seed, u64 key, u32 block, u32 stream, const u32* table,
                      i32* counts);
  void (*add_table)(const RoundKeys& seed, u64 key, u32 block, u32 stream, const u32* entries,
                    u32 mask, i32* counts);
};

extern const SourceFunctions kBaselineSource;
extern const SourceFunctions kAvx2Source;
extern const SourceFunctions kAvx512Source;

inline const SourceFunctions& source_functions([[maybe_unused]] Isa isa) {
#ifdef __x86_64__
  if (isa == Isa::Avx512) return kAvx512Source;
  if (isa == Isa::Avx2) return kAvx2Source;
#endif
  return kBaselineSource;
}

struct SimdSource {
  static constexpr int kLanes = kSourceLanes;
  SourceFunctions functions;
  const u32* single_table;

  BM_INLINE void draw_single(const RoundKeys& seed, u64 key, i64 first, u32 stream,
                             i32* counts) const {
    functions.draw_single(seed, key, static_cast<u32>(first / 8), stream, single_table, counts);
  }

  BM_INLINE void add_table(const RoundKeys& seed, u64 key, i64 first, u32 stream,
                           const u32* entries, u32 mask, i32* counts) const {
    functions.add_table(seed, key, static_cast<u32>(first / 4), stream, entries, mask, counts);
  }
};

}  // namespace bulkmetrics::kernels
