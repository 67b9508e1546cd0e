#include "kernels/cpu/isa.hpp"

#include <cstdlib>
#include <string_view>

namespace bulkmetrics::kernels {

Isa detect_isa() {
  Isa best = Isa::Baseline;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
      __builtin_cpu_supports("fma")) {
    const bool wide = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl");
    best = wide ? Isa::Avx512 : Isa::Avx2;
  }
#endif
  const char* setting = std::getenv("BULKMETRICS_ISA");
  const std::string_view limit = setting != nullptr ? setting : "";
  if (limit == "baseline") return Isa::Baseline;
  return limit == "avx2" ? min(best, Isa::Avx2) : best;
}

}  // namespace bulkmetrics::kernels
