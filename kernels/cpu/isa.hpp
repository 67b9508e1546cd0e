// Choosing an instruction set at run time, so that one build is fast on every processor.
#pragma once

#include "kernels/common/portable.hpp"

namespace bulkmetrics::kernels {

/// The baseline is SSE2 on x86-64 and NEON on Arm.
enum class Isa : u8 { Baseline, Avx2, Avx512 };

/// The best that this processor has, or less if the environment variable BULKMETRICS_ISA says
/// `baseline` or `avx2`.
Isa detect_isa();

template <class F>
[[gnu::flatten]] void run_baseline(const F& f) {
  f();
}

#ifdef __x86_64__
template <class F>
[[gnu::flatten, gnu::target("avx2,bmi,bmi2,lzcnt,popcnt")]] void run_avx2(const F& f) {
  f();
}

template <class F>
[[gnu::flatten, gnu::target("avx512f,avx512bw,avx512dq,avx512vl,bmi,bmi2,lzcnt,popcnt")]] void
run_avx512(const F& f) {
  f();
}
#endif

/// Runs `f`, compiled for `isa` with all that it calls.
template <class F>
void run_vectorised([[maybe_unused]] Isa isa, const F& f) {
#ifdef __x86_64__
  if (isa == Isa::Avx512) return run_avx512(f);
  if (isa == Isa::Avx2) return run_avx2(f);
#endif
  run_baseline(f);
}

}  // namespace bulkmetrics::kernels
