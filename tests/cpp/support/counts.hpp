#pragma once

#include <array>

#include "kernels/common/draws.hpp"

namespace bulkmetrics::test {

/// How often the `size` units from `key` on are drawn, in all, in one Poisson resample.
inline std::int64_t poisson_count(std::uint64_t seed, std::uint64_t key, std::int64_t resample,
                                  std::int64_t size = 1) {
  const kernels::PoissonTables& tables = kernels::poisson_tables();
  const kernels::Draw draw{
      .seed = seed, .entries = tables.entries.data(), .tables = tables.tables.data()};
  std::array<std::int32_t, 8> counts{};
  const kernels::PoissonDraws<kernels::ScalarSource> draws{{draw.entries}, draw, resample / 8 * 8};
  const std::int64_t base = draws({key, size}, counts.data());
  return base + counts.at(resample % 8);
}

}  // namespace bulkmetrics::test
